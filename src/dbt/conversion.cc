#include "dbt/conversion.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"

namespace lakana::dbt {
namespace {

bool IsUnset(const Json& value) {
  if (value.is_structured()) return std::all_of(value.begin(), value.end(), IsUnset);
  return value.is_null() || value == "";
}

std::string OwnerOf(const Manifest& manifest, const Node& node) {
  if (node.Meta("owner").is_string()) return node.Meta("owner");
  const Json* owner = &node.Meta("owner");
  for (const Json& group : At(manifest.json(), "groups")) {
    if (owner->is_null() && At(group, "name") == At(node.config(), "group"))
      owner = &At(group, "owner");
  }
  const std::string name = TextAt(*owner, "name");
  return name.empty() ? Join(TextsAt(*owner, "email"), ", ") : name;
}

std::string AdviceFor(const std::string& setting) {
  if (setting.ends_with("hook")) return "SQL here only reads. A job can export and notify.";
  if (setting == "grants") return "Give those rights with `lakana grant create`.";
  if (setting == "partition_by" || setting == "partitioned_by")
    return "See the key `partition_by`.";
  return "Check that the table is right without it.";
}

}  // namespace

Keys& Draft::ChecksOf(const std::string& form, bool blocks) {
  return blocks ? keys["checks"][form] : keys["checks"]["warn"][form];
}

Conversion::Conversion(Manifest& manifest, Database* database, fs::path destination, Report& report,
                       const Cancellation& cancel)
    : manifest(manifest),
      database(database),
      destination(std::move(destination)),
      report(report),
      macros(manifest),
      engine(manifest, {}, cancel) {
  for (const Json& row : engine.Execute(
           "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"))
    keywords.insert(row.at(0).get<std::string>());
  for (const Json& row : engine.Execute("SELECT DISTINCT lower(function_name) FROM "
                                        "duckdb_functions() UNION SELECT keyword_name FROM "
                                        "duckdb_keywords()"))
    functions.insert(row.at(0).get<std::string>());
}

std::string Conversion::NameSql(const std::string& name) const {
  const bool is_plain = !name.empty() && std::ranges::all_of(name, engine::IsWordByte) &&
                        !IsDigits(name.substr(0, 1)) && !keywords.contains(AsciiLower(name));
  return is_plain ? name : engine::QuoteName(name);
}

std::string Conversion::TableSql(const std::string& table) const {
  std::vector<std::string> parts = Split(table, '.');
  for (std::string& part : parts) part = NameSql(part);
  return Join(parts, ".");
}

void Conversion::Declare(const std::string& table, const std::optional<Columns>& columns) {
  if (!columns) return;
  std::vector<std::string> values;
  for (const auto& [name, type] : *columns) {
    const std::string cast = type.name == "NULL" ? "" : "::" + type.ToString();
    values.push_back(fmt::format("NULL{} AS {}", type.name == "ENUM" ? "::VARCHAR" : cast,
                                 engine::QuoteName(name)));
  }
  try {
    engine.Execute(fmt::format("CREATE SCHEMA IF NOT EXISTS {}; CREATE VIEW {} AS SELECT {}",
                               engine::QuoteName(Split(table, '.').front()),
                               engine::QuoteTable(table), Join(values, ", ")));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;  // Otherwise its readers' columns stay unknown.
  }
}

std::optional<std::string> Conversion::TableTypeOf(const std::string& sql_type) {
  const std::optional<Columns> columns = engine.Describe("SELECT NULL::" + sql_type);
  try {
    if (columns) return engine::ToTableFields(*columns, {}).at(0).type.ToString();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
  }
  return std::nullopt;
}

Draft& Conversion::StartDraft(const Node& node, Draft::Kind kind) {
  Draft& draft = drafts[node.table];
  draft.kind = kind;
  const auto set = [](Keys& keys, const char* key, std::string_view text) {
    if (!Trim(text).empty()) keys[key] = Trim(text);
  };
  set(draft.keys, "description", TextAt(node.json, "description"));
  const std::string owner = OwnerOf(manifest, node);
  const std::vector<std::string> tags = TextsAt(node.json, "tags");
  if (kind != Draft::Kind::kDeclared) {
    set(draft.keys, "owner", owner);
    if (!tags.empty()) draft.keys["tags"] = tags;
  } else if (!owner.empty() || !tags.empty()) {
    report.Changed(node.file, fmt::format("`{}` is only declared, so it has no owner and no tags.",
                                          node.table));
  }
  bool has_labels = false;
  for (const auto& [name, column] : At(node.json, "columns").items()) {
    has_labels = has_labels || !IsUnset(At(column, "meta")) || !IsUnset(At(column, "tags"));
    if (const std::string text = TextAt(column, "description"); !Trim(text).empty())
      set(draft.keys["columns"][name], "description", text);
  }
  for (const auto& [key, value] : At(node.config(), "meta").items())
    has_labels = has_labels || (key != "owner" && key != "external_location" && !IsUnset(value));
  if (has_labels) {
    report.Changed(node.file, fmt::format("The `meta` of `{}`, and its columns' `meta` and tags, "
                                          "are left out, except for the owner.",
                                          node.table));
  }
  return draft;
}

void Conversion::ReportSettings(const Node& node, const std::set<std::string>& carried) {
  // These are in the table's name or keys already, or change no row.
  static const std::set<std::string> kSettled = {"enabled",
                                                 "alias",
                                                 "schema",
                                                 "database",
                                                 "target_schema",
                                                 "target_database",
                                                 "tags",
                                                 "meta",
                                                 "group",
                                                 "materialized",
                                                 "docs",
                                                 "persist_docs",
                                                 "quoting",
                                                 "quote_columns",
                                                 "contract",
                                                 "on_configuration_change",
                                                 "event_time",
                                                 "lookback",
                                                 "on_schema_change",
                                                 "concurrent_batches",
                                                 "description",
                                                 "static_analysis",
                                                 "full_refresh",
                                                 "freshness"};
  for (const auto& [setting, value] : node.config().items()) {
    if (IsUnset(value) || kSettled.contains(setting) || carried.contains(setting)) continue;
    if (setting == "access") {
      if (value != "protected")
        report.Changed(node.file, "`access` is left out: any asset may read any other.");
      continue;
    }
    report.NeedsPerson(node.file, fmt::format("The setting `{}` of `{}` is left out. {}", setting,
                                              TextAt(node.json, "name"), AdviceFor(setting)));
  }
}

std::string PathOf(std::string_view folder, const std::string& table, std::string_view extension) {
  return fmt::format("{}/{}{}", folder, ReplaceAll(table, ".", "/"), extension);
}

std::string WithFrontMatter(const Keys& keys, const std::string& sql) {
  return keys.empty() ? sql : fmt::format("/* lakana\n{}*/\n{}", YamlText(keys), sql);
}

}  // namespace lakana::dbt
