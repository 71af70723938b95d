#include "project/manifest/asset_json.h"

#include <type_traits>

#include "base/json.h"
#include "base/overloaded.h"
#include "base/reflection/enum_names.h"

namespace lakana::project {
namespace {

// Each pair converts one type of member. The templates cover the types that Json knows.
template <typename T>
Json Encode(const T& value) {
  return value;
}
template <typename T>
void Decode(const Json& json, T& value) {
  json.get_to(value);
}
Json Encode(const std::optional<int64_t>& number) { return *number; }
void Decode(const Json& json, std::optional<int64_t>& number) { number = json.get<int64_t>(); }
Json Encode(const Input& in) { return Json::array({in.name, in.line, in.column, in.parameter}); }
void Decode(const Json& json, Input& in) { in = {json.at(0), json.at(1), json.at(2), json.at(3)}; }
Json Encode(const ingest::ColumnType& column) { return Json::array({column.name, column.type}); }
void Decode(const Json& json, ingest::ColumnType& column) { column = {json.at(0), json.at(1)}; }
Json Encode(const refresh::Mode& mode) { return EnumName(mode); }
void Decode(const Json& json, refresh::Mode& mode) {
  mode = EnumNamed<refresh::Mode>(json.get<std::string>());
}
Json Encode(const Check& check) { return ToJson(check); }
void Decode(const Json& json, Check& check) { check = CheckFromJson(json); }

template <typename T>
Json Encode(const std::vector<T>& items) {
  Json json = Json::array();
  for (const T& item : items) json.push_back(Encode(item));
  return json;
}
template <typename T>
void Decode(const Json& json, std::vector<T>& items) {
  for (const Json& item : json) Decode(item, items.emplace_back());
}

struct MemberWriter {
  Json& json;

  void Always(const char* name, const auto& member) { json[name] = Encode(member); }
  template <typename T>
  void IfSet(const char* name, const T& member, const std::type_identity_t<T>& unset = {}) {
    if (member != unset) Always(name, member);
  }
};

struct MemberReader {
  const Json& json;

  void Always(const char* name, auto& member) { Decode(json.at(name), member); }
  template <typename T>
  void IfSet(const char* name, T& member, const std::type_identity_t<T>& /*unset*/ = {}) {
    if (const auto found = json.find(name); found != json.end()) Decode(*found, member);
  }
};

void StoredMembers(auto& asset, auto&& store) {
  store.Always("name", asset.name);
  store.Always("path", asset.path);
  store.Always("line", asset.line);
  store.Always("inputs", asset.inputs);
  store.Always("parents", asset.parents);
  store.IfSet("retries", asset.policy.retries);
  store.IfSet("retry_delay", asset.policy.retry_delay);
  store.IfSet("timeout", asset.policy.timeout);
  store.IfSet("partition_by", asset.partition_by);
  store.IfSet("evolve_schema", asset.evolve_schema);
  store.IfSet("full_refresh", asset.full_refresh, true);
  store.IfSet("refresh", asset.refresh);
  store.IfSet("renamed_from", asset.renamed_from);
  store.IfSet("renamed_columns", asset.renamed_columns);
  store.IfSet("column_docs", asset.needs_column_docs);
  store.IfSet("variables", asset.variables);
  store.IfSet("macros", asset.macros);
  store.IfSet("whole_names", asset.whole_names);
  store.IfSet("result_types", asset.result_types);
  store.IfSet("code_hash", asset.code_hash);
  store.IfSet("unsteady", asset.volatile_call);
  store.IfSet("checks", asset.checks);
  store.IfSet("only_checked", asset.only_checked);
  store.IfSet("mentions", asset.mentions);
}

template <typename Variant>
Variant AlternativeFromJson(std::string_view name, const Json& json) {
  std::optional<Variant> found;
  MemberReader reader{json};
  ForEachAlternative<Variant>([&](auto each) {
    if (each.kName != name) return;
    each.Stored(each, reader);
    found = std::move(each);
  });
  if (!found) throw Error(ErrorKind::kCorrupt, "a deploy's manifest is damaged");
  return std::move(*found);
}

}  // namespace

Json ToJson(const Asset& asset) {
  Json json;
  MemberWriter writer{json};
  StoredMembers(asset, writer);
  const auto write_members = [&](const auto& each) { each.Stored(each, writer); };
  std::visit(write_members, asset.kind);
  std::visit(write_members, asset.materialization);
  json["kind"] = asset.KindName();
  json["materialize"] = asset.Is<Artifact>() ? Table::kName : asset.MaterializationName();
  writer.IfSet("artifact", asset.Is<Artifact>());
  if (asset.on_spark) json["engine"] = "spark";
  json["texts"] = ToJson(asset.descriptions);
  for (const Error& problem : asset.problems) json["problems"].push_back(ToJson(problem));
  return json;
}

Materialization MaterializationFromJson(std::string_view name, const Json& keys) {
  return AlternativeFromJson<Materialization>(name, keys);
}

Asset AssetFromJson(const Json& json) {
  Asset asset;
  StoredMembers(asset, MemberReader{json});
  asset.kind = AlternativeFromJson<AssetKind>(json.at("kind").get<std::string>(), json);
  const std::string materialize = json.at("materialize");
  asset.materialization =
      MaterializationFromJson(json.value("artifact", false) ? Artifact::kName : materialize, json);
  asset.on_spark = json.value("engine", "") == "spark";
  if (json.contains("texts")) asset.descriptions = catalog::DescriptionsFromJson(json.at("texts"));
  for (const Json& problem : json.value("problems", Json::array()))
    asset.problems.push_back(ErrorFromJson(problem));
  return asset;
}

}  // namespace lakana::project
