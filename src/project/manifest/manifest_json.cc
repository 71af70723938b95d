#include "project/manifest/manifest_json.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "platform/parallel.h"
#include "project/manifest/asset_json.h"

namespace lakana::project {
namespace {

Json MacrosToJson(const std::map<std::string, engine::Macro>& macros) {
  Json json = Json::object();
  for (const auto& [name, macro] : macros) {
    Json calls = Json::array();
    for (const engine::FunctionCall& call : macro.calls)
      calls.push_back(Json::array({call.name, call.offset}));
    json[name] = {{"path", macro.path},   {"line", macro.line}, {"text", macro.text},
                  {"begin", macro.begin}, {"end", macro.end},   {"calls", calls}};
  }
  return json;
}

engine::Macro MacroFromJson(const std::string& name, const Json& json) {
  engine::Macro macro{
      name, json.at("path"), json.at("line"), json.at("text"), json.at("begin"), json.at("end")};
  for (const Json& call : json.at("calls")) macro.calls.push_back({call.at(0), call.at(1)});
  return macro;
}

std::string WriteHead(const Manifest& manifest) {
  Json checked_inputs = Json::array();
  for (const Asset& table : manifest.checked_inputs) checked_inputs.push_back(ToJson(table));
  Json jobs = Json::array();
  for (const Job& job : manifest.jobs) jobs.push_back(ToJson(job));
  Json head = {{"version", kManifestVersion},
               {"project", manifest.project},
               {"compiler", manifest.compiler},
               {"variables", ToJson(manifest.variables)},
               {"macros", MacrosToJson(manifest.macros)},
               {"jobs", jobs},
               {"checked_inputs", checked_inputs}};
  head["files"] = manifest.files;
  if (!manifest.search_path.empty()) head["search_path"] = manifest.search_path;
  for (const auto& [key, table] : manifest.external_tables) {
    Json columns = Json::array();
    for (const auto& [name, type] : table.columns) columns.push_back(Json::array({name, type}));
    head["external_tables"].push_back(Json::array({table.name, table.path, columns}));
  }
  return DumpJson(head);
}

Manifest ReadHead(const Json& json) {
  if (const int version = json.at("version"); version > kManifestVersion) {
    throw Error(ErrorKind::kFailed,
                fmt::format("the project version's manifest has version {}, but this worker "
                            "understands versions 1 to {}; update the worker to the platform "
                            "version that deployed it, or redeploy with this worker's version",
                            version, kManifestVersion));
  }
  Manifest manifest{json.at("project"), json.at("compiler"), json.at("files")};
  for (const Json& table : json.at("checked_inputs"))
    manifest.checked_inputs.push_back(AssetFromJson(table));
  for (const Json& job : json.at("jobs")) manifest.jobs.push_back(JobFromJson(job));
  manifest.variables = VariablesFromJson(json.at("variables"));
  for (const auto& [name, macro] : json.at("macros").items())
    manifest.macros[name] = MacroFromJson(name, macro);
  manifest.search_path = json.value("search_path", std::vector<std::string>());
  for (const Json& stored : json.value("external_tables", Json::array())) {
    ExternalTable table{stored.at(0), stored.at(1)};
    for (const Json& column : stored.at(2)) table.columns.push_back({column.at(0), column.at(1)});
    manifest.external_tables[FoldName(table.name)] = table;
  }
  return manifest;
}

std::string WriteLine(const Asset& asset) {
  Json json = ToJson(asset);
  if (asset.descriptions == catalog::Descriptions()) json.erase("texts");
  const auto& [key, result, columns, checks_key] = asset.inferred;
  Json& inferred = json["inferred"] = Json::array({key, ToJson(result), Json::array()});
  for (const auto& [name, type] : columns) inferred[2].push_back(Json::array({name, type}));
  if (!checks_key.empty()) inferred.push_back(checks_key);
  return DumpJson(json);
}

Asset ReadLine(std::string_view line) {
  const Json json = Json::parse(line);
  Asset asset = AssetFromJson(json);
  const Json& inferred = json.at("inferred");
  asset.inferred.key = inferred.at(0);
  asset.inferred.result = engine::ColumnsFromJson(inferred.at(1));
  for (const Json& column : inferred.at(2))
    asset.inferred.columns.emplace_back(column.at(0), column.at(1));
  if (inferred.size() > 3) asset.inferred.checks_key = inferred.at(3);
  return asset;
}

}  // namespace

std::string WriteManifest(const Manifest& manifest, const Manifest& earlier,
                          std::string_view earlier_bytes) {
  const std::vector<std::string> lines = Split(earlier_bytes, '\n');
  const bool may_copy =
      earlier.compiler == manifest.compiler && lines.size() == earlier.assets.size() + 1;
  std::string out = WriteHead(manifest);
  for (const Asset& asset : manifest.assets) {
    const Asset* old = may_copy ? earlier.Find(asset.name) : nullptr;
    out += '\n';
    out +=
        old != nullptr && *old == asset ? lines[old - earlier.assets.data() + 1] : WriteLine(asset);
  }
  return out;
}

bool SameDefinitions(const Manifest& a, const Manifest& b) {
  const auto same = [](const Asset& x, const Asset& y) {
    return x == y || DumpJson(ToJson(x)) == DumpJson(ToJson(y));
  };
  return a.files == b.files && WriteHead(a) == WriteHead(b) &&
         std::ranges::equal(a.assets, b.assets, same);
}

Manifest ReadManifest(std::string_view bytes) {
  const std::vector<std::string> lines = Split(bytes, '\n');
  try {
    Manifest manifest = ReadHead(Json::parse(lines.front()));
    manifest.assets.resize(lines.size() - 1);
    constexpr size_t kLinesForThread = 100;
    ParallelFor(manifest.assets.size(), std::min(UsableCores(), lines.size() / kLinesForThread),
                [&](size_t i) { manifest.assets[i] = ReadLine(lines[i + 1]); });
    return manifest;
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kCorrupt,
                fmt::format("a deploy's manifest is damaged: {}", error.what()));
  }
}

}  // namespace lakana::project
