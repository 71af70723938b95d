#include "catalog/objects.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/names.h"

namespace lakana::catalog {
namespace {

constexpr std::string_view kSelect =
    "SELECT id, name, version, kind, metadata_key, view_sql, view_inputs FROM objects "
    "WHERE environment_id = ? ";

Object FromRow(const db::Row& row) {
  Object object{row[0].Text(),    row[1].Text(),
                row[2].Integer(), row[3].Text() == "view" ? ObjectKind::kView : ObjectKind::kTable,
                row[4].Text(),    row[5].Text()};
  if (object.IsView()) object.view_inputs = ParseJson(row[6].Text(), "a view's inputs");
  return object;
}

}  // namespace

std::string_view KindName(ObjectKind kind) { return kind == ObjectKind::kView ? "view" : "table"; }

std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 std::string_view name) {
  const auto row =
      tx.QueryOne(fmt::format("{}AND name_key = ?", kSelect), {environment.id, FoldName(name)});
  return row ? std::optional(FromRow(*row)) : std::nullopt;
}

Object GetObject(db::Transaction& tx, const Environment& environment, std::string_view name) {
  if (auto object = FindObject(tx, environment, name)) return std::move(*object);
  throw ObjectNotFound(tx, environment, name);
}

Object FindOrNewObject(db::Transaction& tx, const Environment& environment, std::string_view name) {
  CheckTableName(name);
  return FindObject(tx, environment, name).value_or(Object{NewId(), std::string(name)});
}

std::vector<Object> ListObjects(db::Transaction& tx, const Environment& environment) {
  std::vector<Object> objects;
  for (const db::Row& row :
       tx.Query(fmt::format("{}ORDER BY name_key", kSelect), {environment.id})) {
    objects.push_back(FromRow(row));
  }
  return objects;
}

bool WasWrittenByHand(db::Transaction& tx, const Object& object) {
  return tx
      .QueryOne("SELECT 1 FROM commits WHERE object_id = ? AND version = ? AND run_id = ''",
                {object.id, object.version})
      .has_value();
}

Error ObjectNotFound(db::Transaction& tx, const Environment& environment, std::string_view name) {
  std::vector<std::string> names;
  for (const Object& object : ListObjects(tx, environment)) names.push_back(object.name);
  std::string hint = Suggest(name, names);
  if (tx.QueryOne(
          "SELECT 1 FROM project_texts WHERE environment_id = ? AND name_key = ? AND deployed = 1",
          {environment.id, FoldName(name)})) {
    hint = fmt::format("it is an asset that isn't built yet: `lakana run --select {} --upstream`",
                       name);
  } else if (hint.empty()) {
    hint = names.empty() ? "no table exists yet: `lakana run` builds the project's"
                         : "`lakana table list` shows what exists";
  }
  return {ErrorKind::kNotFound, fmt::format("there is no table or view `{}`", name), hint};
}

void DropObject(db::Transaction& tx, const Environment& environment, const Object& object) {
  tx.Execute("DELETE FROM objects WHERE id = ?", {object.id});
  tx.Execute("DELETE FROM project_texts WHERE environment_id = ? AND name_key = ? AND deployed = 0",
             {environment.id, FoldName(object.name)});
}

}  // namespace lakana::catalog
