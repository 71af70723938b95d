#include "query/recipe.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/security/inheritance.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/substitution.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"
#include "query/table_resolver.h"

namespace lakana::query {
namespace {

using catalog::Provenance;
using engine::ColumnFlow;

// Writes a stored recipe out, with a traced stand-in for each table.
class RecipeSplicer {
 public:
  RecipeSplicer(const Context& context, const Json& recipe, const Provenance& record)
      : context_(context), recipe_(recipe), record_(record) {}

  engine::SplicedSql Splice(const std::string& sql) {
    const engine::ParsedQuery query = engine::ParseView(sql, context_.engine, context_.cancel);
    const auto resolve = [&](const engine::TableReference& table) {
      return ResolvedTable{engine::SplicedSql(Select(table)),
                           recipe_.at("sources").contains(FoldName(table.name))};
    };
    return SpliceTables(context_, query, resolve, recipe_.at("file").get<engine::FileInStar>());
  }

 private:
  std::string Select(const engine::TableReference& table) {
    const std::string key = FoldName(table.name);
    if (recipe_.at("views").contains(key)) {
      if (!views_.contains(key)) views_[key] = Splice(recipe_.at("views").at(key)).text();
      return views_.at(key);
    }
    for (size_t i = 0; i < record_.inputs.size(); ++i) {
      const Json& stored = recipe_.at("tables").at(i);
      if (FoldName(record_.inputs[i].name) != key || stored.at("is_past") != table.at.has_value() ||
          (table.at && !used_.insert(i).second)) {
        continue;
      }
      return engine::TracedInput(
          engine::StandIn(iceberg::SchemaFromJson(stored.at("schema")).fields), i);
    }
    throw Error(ErrorKind::kQuery, "a recipe lacks the table " + table.name);
  }

  const Context& context_;
  const Json& recipe_;
  const Provenance& record_;
  std::map<std::string, std::string> views_;
  std::set<size_t> used_;  // The inputs that are older snapshots and were spliced in.
};

// Notes in a record's inputs what the result's columns take from them.
class FlowRecorder {
 public:
  FlowRecorder(Provenance& record, const std::vector<size_t>& scans) : record_(record) {
    for (const size_t input : scans) {
      places_.push_back(record.inputs.at(input).scans.size());
      record.inputs[input].scans.emplace_back();
    }
    for (const catalog::ProvenanceInput& input : record.inputs) {
      auto& ids = ids_.emplace_back();
      for (const auto& [id, name] : input.columns) ids[FoldColumn(name)] = id;
    }
  }

  void Note(const ColumnFlow& flow, int column) {
    NoteCopies(flow, column, true);
    NoteOrigins(flow, column);
  }

  // The column holds the flow's values in another type, so a mask follows them as it does a part.
  void NoteDerived(const ColumnFlow& flow, int column) {
    NoteCopies(flow, column, false);
    NoteOrigins(flow, column);
  }

 private:
  void NoteOrigins(const ColumnFlow& flow, int column) {
    for (const engine::Origin& origin : flow.values) {
      catalog::ProvenanceInput& input = record_.inputs.at(origin.input);
      input.computed[IdOf(origin)].insert(column);
      input.spans_rows = input.spans_rows || flow.spans_rows;
    }
    for (const engine::Origin& origin : flow.filters)
      record_.inputs.at(origin.input).tested.insert(IdOf(origin));
  }

  int IdOf(const engine::Origin& origin) const {
    return ids_.at(origin.input).at(FoldColumn(origin.path.front()));
  }

  void NoteCopies(const ColumnFlow& flow, int column, bool is_whole) {
    for (const auto& [origin, scan] : flow.copies) {
      catalog::ProvenanceInput& input = record_.inputs.at(origin.input);
      catalog::ColumnLinks& links =
          is_whole && origin.path.size() == 1 ? input.scans.at(places_.at(scan)) : input.nested;
      links[IdOf(origin)].insert(column);
    }
    for (const ColumnFlow& field : flow.fields) NoteCopies(field, column, false);
  }

  Provenance& record_;
  std::vector<size_t> places_;  // Each scan's position among the scans of its input.
  std::vector<std::map<std::string, int>> ids_;
};

bool TryToTrace(const Context& context, const Json& recipe, Provenance& record) {
  std::vector<size_t> scans;
  const auto flows =
      engine::TraceColumns(RecipeSplicer(context, recipe, record).Splice(recipe.at("sql")),
                           record.inputs.size(), context.engine, context.cancel, &scans);
  const std::vector<int> result = recipe.at("result");
  if (!flows || flows->size() != result.size()) return false;
  FlowRecorder recorder(record, scans);
  for (size_t i = 0; i < result.size(); ++i) recorder.Note((*flows)[i], result[i]);
  for (const Json& link : recipe.value("derived", Json::array()))
    recorder.NoteDerived(flows->at(link.at(0)), link.at(1));
  return true;
}

void AddToDraft(const Context& context, const std::string& sql, const RecipeLookUp& look_up,
                std::set<std::string>& seen, Recipe& recipe) {
  for (const auto& table : engine::ParseView(sql, context.engine, context.cancel).tables) {
    if (!table.at && !seen.insert(FoldName(table.name)).second) continue;
    auto found = look_up(table.name);
    if (const auto* view = std::get_if<std::string>(&found)) {
      AddToDraft(context, recipe.views[FoldName(table.name)] = *view, look_up, seen, recipe);
    } else {
      recipe.tables.push_back(std::get<Recipe::Table>(std::move(found)));
      recipe.tables.back().is_past = table.at.has_value();
    }
  }
}

}  // namespace

Recipe::Table Recipe::TableOf(const catalog::Object& table, std::vector<iceberg::Field> fields) {
  Table read;
  read.input.name = table.name;
  read.input.object_id = table.id;
  read.input.provenance = table.provenance;
  read.fields = std::move(fields);
  return read;
}

Recipe DraftRecipe(const Context& context, std::string sql, const RecipeLookUp& look_up) {
  Recipe recipe{.sql = std::move(sql)};
  std::set<std::string> seen;
  AddToDraft(context, recipe.sql, look_up, seen, recipe);
  return recipe;
}

std::vector<std::string> ResultNames(const Context& context, const Recipe& recipe) {
  std::vector<std::string> names;
  const Provenance record = PendingRecord(recipe, {}, {});
  if (record.inputs.empty()) return names;
  const Json stored = ParseJson(record.recipe, "a recipe");
  const engine::SplicedSql sql = RecipeSplicer(context, stored, record).Splice(recipe.sql);
  for (const engine::Column& column : sql.Describe(context.engine, context.cancel))
    names.push_back(column.name);
  return names;
}

std::vector<iceberg::Field> NumberedFields(const std::vector<engine::Column>& columns) {
  return iceberg::Evolve({}, engine::ToTableFields(columns, {}), 0).fields;
}

Provenance PendingRecord(const Recipe& recipe, const std::vector<std::string>& result,
                         const std::vector<iceberg::Field>& fields,
                         const std::map<std::string, std::string>& derived) {
  Provenance record;
  if (recipe.tables.empty()) return record;
  record.state = Provenance::State::kPending;
  record.columns = catalog::NamesOf(fields);
  Json tables = Json::array();
  Json sources = Json::object();
  for (const Recipe::Table& table : recipe.tables) {
    if (table.is_source) sources[FoldName(table.input.name)] = true;
    record.inputs.push_back(table.input);
    record.inputs.back().columns = catalog::NamesOf(table.fields);
    tables.push_back({{"is_past", table.is_past},
                      {"schema", iceberg::ToJson(iceberg::Schema{.fields = table.fields})}});
  }
  const iceberg::FieldIndex index(fields);
  std::vector<int> ids;
  for (const std::string& name : result) {
    if (const iceberg::Field* field = index.Find(name)) ids.push_back(field->id);
  }
  Json stored = {
      {"sql", recipe.sql},   {"views", recipe.views},       {"sources", std::move(sources)},
      {"file", recipe.file}, {"tables", std::move(tables)}, {"result", ids}};
  for (const auto& [name, source] : derived) {
    const auto position =
        std::ranges::find(result, FoldColumn(source), FoldColumn) - result.begin();
    stored["derived"].push_back(Json::array({position, index.Find(name)->id}));
  }
  record.recipe = DumpJson(stored);
  return record;
}

void Trace(const Context& context, Provenance& record) {
  if (record.state != Provenance::State::kPending) return;
  bool is_traced = false;
  try {
    is_traced = TryToTrace(context, ParseJson(record.recipe, "a table's provenance"), record);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
    LogDebug("can't trace a write: " + error.message);
  }
  record.state = is_traced ? Provenance::State::kTraced : Provenance::State::kUntraceable;
  record.recipe.clear();
}

void TracePending(const Context& context, const std::vector<catalog::Object>& tables) {
  std::vector<catalog::Provenance> records;
  context.database.Read([&](db::Transaction& tx) {
    catalog::Inheritance inheritance(tx, context.environment.id,
                                     catalog::ListPolicies(tx, context.environment));
    for (const catalog::Object& table : tables) inheritance.Of(table);
    for (const std::string& id : inheritance.pending()) {
      records.push_back(catalog::LoadProvenance(tx, id));
      records.back().recipe = catalog::LoadRecipe(tx, id);
    }
  });
  if (records.empty()) return;
  for (catalog::Provenance& record : records) Trace(context, record);
  context.database.Write([&](db::Transaction& tx) {
    for (const catalog::Provenance& record : records) catalog::UpdateProvenance(tx, record);
  });
}

}  // namespace lakana::query
