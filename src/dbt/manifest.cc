#include "dbt/manifest.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"

namespace lakana::dbt {
namespace {

using enum Node::Kind;

constexpr const char* kCompileHint =
    "run `dbt compile --full-refresh` in the dbt project, with no selection";
constexpr int kOldestSchema = 9;  // dbt 1.5.
constexpr int kNewestSchema = 12;

Json ReadManifestFile(const fs::path& file) {
  if (!fs::is_regular_file(file)) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no manifest at {}", file.native()),
                fmt::format("{}. If it writes elsewhere, pass `--manifest FILE`", kCompileHint));
  }
  Json json = Json::parse(ReadFile(file), nullptr, /*allow_exceptions=*/false);
  const std::string schema = TextAt(At(json, "metadata"), "dbt_schema_version");
  const size_t mark = schema.rfind("manifest/v");
  if (mark == kNoPosition || !At(json, "nodes").is_object()) {
    throw Error(ErrorKind::kInvalid, fmt::format("{} isn't a manifest of dbt", file.native()),
                kCompileHint);
  }
  const std::string version = Split(schema.substr(mark + 10), '.').front();
  if (const auto number = ParseInteger(version); number < kOldestSchema || number > kNewestSchema) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("{} has version {} of dbt's format, and Lakana reads {} to {}",
                            file.native(), version, kOldestSchema, kNewestSchema),
                "compile the project with dbt 1.11");
  }
  return json;
}

// dbt 2 names a source of files like a table, although its SQL reads the files.
void UseExternalLocation(Node& node) {
  const Json& location = node.Meta("external_location");
  if (!location.is_string() || !node.relation.starts_with('"')) return;
  std::string text = location;
  for (const char* key : {"name", "identifier", "schema", "database"})
    text = ReplaceAll(text, fmt::format("{{{}}}", key), TextAt(node.json, key));
  const bool is_sql = text.starts_with('\'') || text.find('(') != kNoPosition;
  node.relation = is_sql ? text : engine::QuoteText(text);
}

// An import of old or partial code would look complete, so both are refused.
void RequireCurrentCode(const fs::path& folder, const Node& node) {
  if (node.kind == kSeed || node.kind == kSource) return;
  if (!At(node.json, "compiled_code").is_string()) {
    throw Error(ErrorKind::kInvalid, Location{node.file},
                fmt::format("the manifest has no compiled code for `{}`", node.id), kCompileHint);
  }
  const bool is_code = node.file.ends_with(".sql") || node.file.ends_with(".py");
  if (!is_code || node.json.contains("test_metadata")) return;
  if (!fs::is_regular_file(folder / node.file)) {
    if (node.file.starts_with("dbt_packages/")) return;  // Packages may be installed elsewhere.
    throw Error(ErrorKind::kInvalid, Location{node.file},
                "the manifest has this file, but the project doesn't", kCompileHint);
  }
  const std::string saved = RelationKey(ReadFile(folder / node.file));
  const std::string compiled = RelationKey(TextAt(node.json, "raw_code"));
  if (node.kind == kSnapshot ? saved.find(compiled) != kNoPosition : saved == compiled) return;
  throw Error(ErrorKind::kInvalid, Location{node.file},
              "this file has changed since dbt wrote the manifest", kCompileHint);
}

}  // namespace

const Json& At(const Json& object, std::string_view key) {
  static const Json kNothing;
  const auto found = object.find(std::string(key));
  return found == object.end() ? kNothing : *found;
}

std::string TextAt(const Json& object, std::string_view key) {
  const Json& value = At(object, key);
  if (value.is_string()) return value;
  return value.is_number() || value.is_boolean() ? DumpJson(value) : "";
}

std::vector<std::string> TextsAt(const Json& object, std::string_view key) {
  std::vector<std::string> texts;
  for (const Json& item : At(object, key))
    texts.push_back(item.is_string() ? item.get<std::string>() : DumpJson(item));
  return texts;
}

std::string RelationKey(std::string_view relation) {
  std::string key(relation);
  std::erase_if(key, IsSpace);
  return key;
}

std::string SafeName(std::string_view name) {
  constexpr size_t kMostCharacters = 200;
  std::string safe(Prefix(name, kMostCharacters));
  std::ranges::replace_if(safe, [](char c) { return !engine::IsWordByte(c) && c != '-'; }, '_');
  return safe.empty() ? "unnamed" : safe;
}

const Json& Node::Meta(std::string_view key) const {
  for (const Json* meta : {&At(config(), "meta"), &At(json, "meta"), &At(json, "source_meta")}) {
    if (const Json& value = At(*meta, key); !value.is_null()) return value;
  }
  return At(Json(), key);
}

Manifest::Manifest(fs::path folder, const fs::path& file, Report& report)
    : folder_(std::move(folder)),
      json_(ReadManifestFile(file)),
      written_at_(fs::last_write_time(file)) {
  ReadNodes();
  AddFilesAsSources();
  NameTables(report);
  SortNodes();
  for (const Node& node : nodes_) {
    if (!node.relation.empty()) relations_.try_emplace(RelationKey(node.relation), &node);
  }
}

void Manifest::ReadNodes() {
  static const std::map<std::string, Node::Kind> kKinds = {{"model", kModel},
                                                           {"seed", kSeed},
                                                           {"snapshot", kSnapshot},
                                                           {"source", kSource},
                                                           {"test", kTest}};
  for (const char* section : {"nodes", "sources"}) {
    for (const auto& [id, entry] : At(json_, section).items()) {
      const auto kind = kKinds.find(TextAt(entry, "resource_type"));
      if (kind == kKinds.end() || At(At(entry, "config"), "enabled") == false) continue;
      Node node{kind->second, id, entry, FileOf(entry)};
      if (node.kind != kTest) node.relation = TextAt(entry, "relation_name");
      if (TextAt(node.config(), "materialized") == "ephemeral") {
        const std::string alias = TextAt(entry, "alias");
        node.relation = kEphemeralPrefix + (alias.empty() ? TextAt(entry, "name") : alias);
      }
      if (node.kind == kSource) UseExternalLocation(node);
      node.inputs = TextsAt(At(entry, "depends_on"), "nodes");
      RequireCurrentCode(folder_, node);
      nodes_.push_back(std::move(node));
    }
  }
}

// A query here can't read a file, so each file that dbt's SQL reads directly gets a source.
void Manifest::AddFilesAsSources() {
  std::map<std::string, std::string> ids;
  for (const Node& node : nodes_) ids[RelationKey(node.relation)] = node.id;
  std::vector<Node> added;
  for (Node& node : nodes_) {
    if (TextAt(node.json, "language") == "python") continue;
    for (const std::string& read : FindFileReads(TextAt(node.json, "compiled_code"))) {
      const auto [found, is_new] = ids.try_emplace(RelationKey(read), "file." + read);
      node.inputs.push_back(found->second);
      if (!is_new) continue;
      std::string name = "data";
      for (const fs::path& part : fs::path(ParseFileRead(read).value_or(FileRead()).path)) {
        const std::string stem = Split(part.native(), '.').front();
        if (!stem.empty() && stem.find_first_of("*?[") == kNoPosition) name = stem;
      }
      const Json json = {{"schema", "files"}, {"name", name}};
      added.push_back({kSource, found->second, json, node.file, read});
    }
  }
  std::ranges::move(added, std::back_inserter(nodes_));
}

void Manifest::NameTables(Report& report) {
  std::ranges::stable_sort(nodes_, {}, [](const Node& node) {
    // What dbt really stores has the first claim on a name.
    return std::pair(node.relation.starts_with(kEphemeralPrefix), node.kind);
  });
  std::map<std::string, const Node*> owners;
  for (Node& node : nodes_) {
    if (node.kind == kTest) continue;
    const bool is_file = ParseFileRead(node.relation).has_value();
    const std::string key = is_file ? node.relation : ReplaceAll(FoldName(node.relation), "\"", "");
    const auto [owner, is_new] = owners.try_emplace(key, &node);
    if (!is_new && node.kind == kSource) {
      node.table = owner->second->table;
      node.inputs = {owner->second->id};
      node.is_alias = true;
      continue;
    }
    const std::string schema = TextAt(node.json, "schema");
    std::string name = TextAt(node.json, node.kind == kSource ? "identifier" : "alias");
    if (name.empty()) name = TextAt(node.json, "name");
    node.table = ReserveTable(schema, name);
    if (node.table != fmt::format("{}.{}", schema, name)) {
      report.Changed(node.file, fmt::format("`{}.{}` is now `{}`, since its name is taken or "
                                            "can't be a file's.",
                                            schema, name, node.table));
    }
  }
}

void Manifest::SortNodes() {
  std::map<std::string, size_t> unsorted;
  for (size_t i = 0; i < nodes_.size(); ++i) unsorted[nodes_[i].id] = i;
  std::vector<std::vector<size_t>> readers(nodes_.size());
  std::vector<size_t> waiting(nodes_.size());
  std::vector<size_t> order;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    std::erase_if(nodes_[i].inputs, [&](const std::string& id) { return !unsorted.contains(id); });
    for (const std::string& id : nodes_[i].inputs) readers[unsorted[id]].push_back(i);
    waiting[i] = nodes_[i].inputs.size();
    if (waiting[i] == 0) order.push_back(i);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const size_t reader : readers[order[done]]) {
      if (--waiting[reader] == 0) order.push_back(reader);
    }
  }
  if (order.size() < nodes_.size())
    throw Error(ErrorKind::kInvalid, "the manifest's nodes form a cycle", kCompileHint);
  std::vector<Node> sorted;
  for (const size_t i : order) {
    positions_[nodes_[i].id] = sorted.size();
    sorted.push_back(std::move(nodes_[i]));
  }
  nodes_ = std::move(sorted);
}

std::string Manifest::Database() const {
  std::map<std::string, int> counts;
  for (const Node& node : nodes_) {
    if (node.kind != kSource) ++counts[TextAt(node.json, "database")];
  }
  if (counts.empty()) return "dbt";
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

const Node* Manifest::Find(const std::string& id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? nullptr : &nodes_[found->second];
}

std::string Manifest::FileOf(const Json& entry) const {
  const std::string package = TextAt(entry, "package_name");
  std::string path =
      fs::path(ReplaceAll(TextAt(entry, "original_file_path"), "\\", "/")).lexically_normal();
  const bool is_own = package == ProjectName() || ProjectName().empty();
  if (is_own || path.starts_with("dbt_packages/")) return path;
  return fmt::format("dbt_packages/{}/{}", package, path);
}

bool Manifest::IsBuiltIn(const std::string& package) const {
  return package == "dbt" || package == "dbt_" + Adapter() || package == "dbt_postgres" ||
         package == "dbt_spark";
}

std::string Manifest::ReserveTable(const std::string& schema, const std::string& wanted) {
  const std::string first = SafeName(schema) + "." + SafeName(wanted);
  std::string table = first;
  for (int number = 2; !folded_tables_.insert(FoldName(table)).second; ++number)
    table = fmt::format("{}_{}", first, number);
  return table;
}

}  // namespace lakana::dbt
