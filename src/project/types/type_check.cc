#include "project/types/type_check.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/renamed_columns.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"
#include "iceberg/file_column.h"
#include "iceberg/partitioning.h"
#include "platform/parallel.h"
#include "project/manifest/asset_json.h"
#include "project/manifest/graph.h"
#include "project/read/readers.h"
#include "project/types/check_types.h"
#include "project/types/declared_types.h"
#include "project/types/inference_key.h"
#include "project/types/places.h"
#include "query/file_column.h"
#include "query/files.h"
#include "write/write.h"

namespace lakana::project {
namespace {

using enum TypeFinding::Weight;
using iceberg::Field;

// A seed's types come from all of its rows, and a larger seed is too slow to read twice.
constexpr uintmax_t kMaxSeedBytes = 16 << 20;

struct Shared {
  const query::Context& context;
  const TypeCheckInput& input;
  const Manifest& manifest;
  const std::shared_ptr<const engine::Definitions> definitions;
  InferredSchemas& schemas;
};

// Finds one asset's columns, once its parents have theirs.
class AssetChecker : Shared {
 public:
  AssetChecker(const Shared& shared, Asset& asset, TypeReport& report)
      : Shared(shared), asset_(asset), report_(report), object_(schemas.Existing(asset.name)) {}

  void Run(bool current) {
    try {
      if (asset_.problems.empty() && !asset_.Is<Artifact>() && Infer(current)) return;
    } catch (const Error& error) {
      // The asset's task will report an error such as damaged metadata.
      if (error.kind == ErrorKind::kCancelled) throw;
      Doubt(fmt::format("the columns of `{}` can't be determined: {}", asset_.name, error.message));
    }
    schemas.SetUnknown(asset_.name, knowledge_);
  }

  // Call it after Run, which has bound the query if it can be bound.
  void CheckRefresh() {
    const bool is_required = asset_.refresh == refresh::Mode::kRequired;
    if (!asset_.IsPlainSqlTable() || !asset_.problems.empty() ||
        (!is_required && !input.lists_capabilities))
      return;
    RefreshCapability& found = report_.capabilities.emplace_back(RefreshCapability{asset_.name});
    if (asset_.refresh == refresh::Mode::kFull) {
      found = {asset_.name, {refresh::Method::kFull}, "it says `refresh: full`"};
    } else if (asset_.inferred.result.empty()) {
      found.reason =
          knowledge_.doubt.empty() ? "it or an asset upstream has a problem" : knowledge_.doubt;
    } else {
      const std::string text = Text(asset_.path);
      const auto find_line = [&](size_t at) {
        return Location::At("", text, asset_.SqlOffset() + at).line;
      };
      const refresh::Capability capability = schemas.CapabilityOf(Parser()(), find_line);
      found = {asset_.name, capability.methods, capability.obstacle};
      if (!is_required || capability.obstacle.empty()) return;
      Error refusal = refresh::RefusalToRebuild(capability);
      refusal.location = PlaceOfSetting(asset_, text, "refresh", "required");
      report_.findings.push_back({asset_.name, kError, std::move(refusal)});
    }
  }

  const Knowledge& knowledge() const { return knowledge_; }

 private:
  bool Infer(bool current) {
    if (const auto* python = asset_.As<PythonAsset>()) CheckDeclaredLineage(*python);
    CheckExternalInputs();
    if (const auto* source = asset_.As<Source>();
        source != nullptr && Presume(source->read_options.columns))
      return true;
    if (const auto* database = asset_.As<DatabaseSource>();
        database != nullptr && !database->skips_other_columns && Presume(database->columns))
      return true;
    const std::vector<Field> declared = DeclaredFields(asset_.result_types);
    if (MustRunForColumns(asset_, input.tree)) {
      if (declared.empty()) return TakeLastColumns(current);
      return Passes([&] { SetTable(WithAddedFields(asset_, declared)); });
    }
    // It may read its own table.
    if (!declared.empty() && object_ == nullptr &&
        !Passes([&] { schemas.SetTable(asset_.name, WithAddedFields(asset_, declared), {}); }))
      return false;
    const Seed* seed = asset_.As<Seed>();
    if (const auto* database = asset_.As<DatabaseSource>()) {
      asset_.inferred.result =
          query::BindFiles(context, engine::StandIn(DeclaredFields(database->columns))).columns;
    } else if (!(seed != nullptr ? ReadSeed(*seed) : Bind())) {
      return false;
    }
    if (!Passes([&] { RequireResultTypes(asset_, asset_.inferred.result); })) return false;
    CheckDescriptions();
    CheckRenamedColumns();
    if (QuoteStandIn(asset_.inferred.result))
      DoubtForGood(fmt::format("`{}` has a subquery without an alias", asset_.name));
    return asset_.Is<View>() ? InferView() : InferTable();
  }

  void CheckExternalInputs() {
    for (const Input& table : asset_.inputs) {
      const ExternalTable* declared = manifest.FindDeclared(table.name);
      if (declared == nullptr || schemas.Existing(table.name) == nullptr) continue;
      const auto columns = schemas.ColumnsOf(table.name);
      if (auto misfit = columns ? FindMisfit(*declared, *columns) : std::nullopt)
        Report(kError, std::move(*misfit));
    }
  }

  // Gives a source the columns that it would have if it ran now, as far as they can be seen.
  bool Presume(const std::vector<ingest::ColumnType>& types) {
    if (!input.sample_source) return false;
    std::vector<Field> stored = StoredColumns().value_or(iceberg::TableColumns()).fields;
    std::erase_if(stored, [&](const Field& field) {
      return field.name == iceberg::kFileColumn ||
             std::ranges::count(asset_.AddedColumns(), field.name) > 0;
    });
    std::vector<Field> fields;
    try {
      if (asset_.Is<Source>() && (stored.empty() || !asset_.KeepsRows() || asset_.evolve_schema))
        fields = input.sample_source(asset_, stored);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kCancelled) throw;
      if (!error.location) error.location = Location{asset_.path};
      Report(kAdvice, std::move(error));
      return false;
    }
    if (fields.empty()) {
      fields = stored;
      knowledge_.trusted = asset_.name;
    }
    for (const Field& declared : DeclaredFields(types)) {
      const auto same =
          std::ranges::find(fields, FoldColumn(declared.name),
                            [](const Field& field) { return FoldColumn(field.name); });
      (same == fields.end() ? fields.emplace_back(declared) : *same).type = declared.type;
    }
    if (fields.empty()) return false;
    knowledge_.is_source = asset_.Is<Source>();
    if (knowledge_.is_source) fields.push_back({0, std::string(iceberg::kFileColumn)});
    Passes([&] {
      // An incremental of files has no key columns.
      if (asset_.Is<DatabaseSource>() || !asset_.Is<Incremental>())
        asset_.WriteStrategy().table_fields(fields);
      iceberg::ResolvePartitionBy(asset_.partition_by, WithAddedFields(asset_, fields));
    });
    return Passes([&] { SetTable(WithAddedFields(asset_, fields)); });
  }

  void Doubt(std::string reason) {
    knowledge_.doubt = std::move(reason);
    knowledge_.lasting = false;
  }

  void DoubtForGood(std::string reason) {
    if (!knowledge_.doubt.empty()) return;
    knowledge_.doubt = std::move(reason);
    knowledge_.lasting = true;
  }

  void Report(TypeFinding::Weight weight, Error error) {
    report_.findings.push_back({asset_.name, weight, std::move(error)});
    if (weight == kError && !knowledge_.doubt.empty())
      report_.findings.back().Doubt("this is only a warning, since " + knowledge_.doubt);
  }

  std::vector<std::string> InputTables() const {
    std::vector<std::string> names;
    for (const Input& table : asset_.inputs) {
      const Asset* producer = manifest.Find(table.name);
      const catalog::Object* object = schemas.Existing(table.name);
      if (producer != nullptr ? !producer->Is<Artifact>()
                              : object == nullptr || !object->IsArtifact())
        names.push_back(table.name);
    }
    return names;
  }

  void CheckDeclaredLineage(const PythonAsset& python) {
    std::map<std::string, std::set<std::string>> wanted;  // Columns, by input.
    for (const auto& [column, sources] : python.column_lineage) {
      for (const std::string& source : sources) {
        if (const auto parts = asset_.FindInputColumn(source))
          wanted[parts->first].insert(parts->second);
      }
    }
    for (const auto& [table, columns] : wanted) {
      const Knowledge known = schemas.Of({table});
      if (known.key.empty() || !known.doubt.empty()) continue;
      const auto present = schemas.ColumnsOf(table);
      if (!present) continue;
      std::vector<std::string> names;
      for (const engine::Column& column : *present) names.push_back(FoldColumn(column.name));
      for (const std::string& column : columns) {
        if (std::ranges::count(names, FoldColumn(column)) > 0) continue;
        Report(kAdvice,
               {ErrorKind::kInvalid, Location{asset_.path, asset_.line},
                fmt::format("`column_lineage` names `{}`, which `{}` doesn't have", column, table),
                Suggest(column, names)});
      }
    }
  }

  // A damaged table mustn't stop the deploy of the others, or its own rebuild.
  std::optional<iceberg::TableColumns> StoredColumns() const {
    try {
      if (object_ != nullptr) return schemas.ColumnsOf(*object_);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kCorrupt) throw;
    }
    return std::nullopt;
  }

  bool TakeLastColumns(bool current) {
    if (object_ == nullptr || object_->IsView()) {
      Doubt(fmt::format("`{}` hasn't run yet{}", asset_.name,
                        input.sees_all ? "" : ", or you can't read it"));
      return false;
    }
    const std::optional<iceberg::TableColumns> table = StoredColumns();
    if (!table) {
      Doubt(fmt::format("the metadata file of `{}` is damaged", asset_.name));
      return false;
    }
    knowledge_ = schemas.Of(InputTables());
    if (asset_.Is<Source>() && (!asset_.KeepsRows() || asset_.evolve_schema)) {
      DoubtForGood(fmt::format("new files may give `{}` other columns", asset_.name));
    } else if (asset_.Is<DatabaseSource>()) {
      DoubtForGood(fmt::format("its database may give `{}` other columns", asset_.name));
    } else if (!current || knowledge_.changing || knowledge_.key.empty()) {
      Doubt(fmt::format("`{}` or its inputs changed since it last ran", asset_.name));
    }
    if (!asset_.Is<Seed>()) knowledge_.trusted = asset_.name;
    SetTable(table->fields);
    return true;
  }

  bool Recall(const std::string& key) {
    const Asset* old = input.previous.Find(asset_.name);
    const bool same =
        old != nullptr && input.previous.compiler == manifest.compiler && old->inferred.key == key;
    asset_.inferred = {key, same ? old->inferred.result : std::vector<engine::Column>()};
    return same;
  }

  bool ReadSeed(const Seed& seed) {
    if (Recall(Sha256(manifest.files.at(asset_.path) + DumpJson(ToJson(asset_))))) return true;
    const TempDir copy(context.scratch);
    const TempDir folder(context.scratch);
    const ingest::DataFile file{copy.path() / "seed", asset_.path, seed.read_options,
                                seed.options_path};
    try {
      WriteFile(file.path, input.tree.Read(asset_.path));
      std::vector<std::string> notes;
      asset_.inferred.result = query::BindDataFile(context, file, folder.path(), notes).columns;
      return true;
    } catch (Error& error) {
      if (error.kind != ErrorKind::kInvalid && error.kind != ErrorKind::kQuery) throw;
      if (!error.location) error.location = Location{asset_.path};
      Report(kAdvice, std::move(error));
      Doubt(fmt::format("`{}` can't be read", asset_.name));
      return false;
    }
  }

  // The returned function may be called after this object is gone.
  std::function<engine::ParsedQuery()> Parser() const {
    return [&context = context, &tree = input.tree, definitions = definitions,
            parsed = asset_.As<SqlAsset>()->parsed, path = asset_.path, offset = asset_.SqlOffset(),
            whole_names = asset_.whole_names] {
      if (parsed) return *parsed;
      auto query = engine::ParseQuery(DecodeSource(tree.Read(path), path).substr(offset),
                                      context.engine, context.cancel, *definitions);
      engine::ApplyWholeNames(whole_names, query);
      return query;
    };
  }

  bool Bind() {
    knowledge_ = schemas.Of(InputTables());
    if (knowledge_.key.empty()) return false;
    const bool keeps_file =
        asset_.KeepsRows() &&
        query::HasFileColumn(StoredColumns().value_or(iceberg::TableColumns()).fields);
    const std::string inputs_key = knowledge_.key + (keeps_file ? " with _file" : "");
    if (Recall(KeyOfQuery(manifest, asset_, *definitions, inputs_key))) return true;

    Verdict verdict = schemas.Check(Parser()());
    const auto gives_file = [](const Verdict& v) {
      return v.columns && query::HasFileColumn(*v.columns);
    };
    if (keeps_file && !gives_file(verdict)) {  // query::BindKeepingFile will do the same.
      Verdict filled = schemas.Check(Parser()(), engine::FileInStar::kIncluded);
      if (gives_file(filled)) verdict = std::move(filled);
    }
    if (verdict.error) {
      const std::string text = Text(asset_.path);
      // The error is in a macro, which other assets may call correctly.
      if (verdict.error->location) {
        std::string& hint = verdict.error->hint;
        hint += fmt::format("{}it is called from {}", hint.empty() ? "" : "; ", asset_.path);
      }
      query::LocateError(*verdict.error, asset_.path, text, asset_.SqlOffset());
      if (!verdict.error->location) verdict.error->location = QueryStart(asset_, text);
      Report(kError, *verdict.error);
      return false;
    }
    if (!verdict.columns) {
      Doubt(verdict.doubt);
      return false;
    }
    asset_.inferred.result = *verdict.columns;
    return Passes([&] {
      engine::RefuseRenamedDuplicates(verdict.sql, *verdict.columns, context.engine,
                                      context.cancel);
    });
  }

  std::string Text(const std::string& path) const {
    return DecodeSource(input.tree.Read(path), path);
  }

  // Returns the place of the setting or the column that an error of a write's check is about.
  Location PlaceOf(const Error& error) const {
    if (!asset_.Is<SqlAsset>()) return {asset_.path};
    const std::string text = Text(asset_.path);
    if (error.code != ErrorCode::kBadSetting) return PlaceOfColumn(asset_, text, error.subject);
    const size_t equals = error.subject.find('=');
    return PlaceOfSetting(asset_, text, error.subject.substr(0, equals),
                          error.subject.substr(equals + 1));
  }

  // Runs one of a write's checks, and reports its error.
  bool Passes(const std::function<void()>& check) {
    try {
      check();
      return true;
    } catch (Error& error) {
      if (error.kind != ErrorKind::kQuery) throw;
      error.location = PlaceOf(error);
      if (!input.sees_all && object_ == nullptr && error.code == ErrorCode::kUntypedColumn)
        Doubt("a table that you can't read may give it a type");
      Report(kError, std::move(error));
      return false;
    }
  }

  void CheckDescriptions() {
    if (asset_.descriptions.columns.empty() && !asset_.needs_column_docs) return;
    std::vector<std::string> names;
    std::set<std::string> keys;
    for (const engine::Column& column : asset_.inferred.result)
      keys.insert(FoldColumn(names.emplace_back(column.name)));
    if (auto error = FindUndescribedColumns(asset_, names)) Report(kError, std::move(*error));
    for (const std::string& added : asset_.AddedColumns()) keys.insert(added);
    for (const auto& [key, text] : asset_.descriptions.columns) {
      if (keys.contains(key)) continue;
      Report(kAdvice,
             {ErrorKind::kInvalid, PlaceOfSetting(asset_, Text(asset_.KeysPath()), "columns", key),
              fmt::format("`columns` describes `{}`, which the result doesn't have", key),
              Suggest(key, names)});
    }
  }

  void CheckRenamedColumns() {
    if (asset_.renamed_columns.empty()) return;
    std::vector<std::string> names;
    for (const engine::Column& column : asset_.inferred.result) names.push_back(column.name);
    for (const auto& [name, former_names] : asset_.renamed_columns) {
      if (std::ranges::count(names, FoldColumn(name), FoldColumn) > 0) continue;
      Report(
          kError,
          {ErrorKind::kInvalid,
           PlaceOfSetting(asset_, Text(asset_.KeysPath()), "renamed_columns", name),
           fmt::format("`renamed_columns` names `{}`, which the result doesn't have", name),
           "each entry is `new: old`; rename the column in the result too, or remove the entry"});
    }
  }

  bool InferView() {
    if (!Passes([&] { engine::RefuseDuplicateColumns(asset_.inferred.result); })) return false;
    for (const auto& [name, type] : asset_.inferred.result)
      asset_.inferred.columns.emplace_back(name, engine::DisplayType(type));
    knowledge_.key = asset_.inferred.key;
    schemas.SetView(asset_.name, Parser(), knowledge_);
    return true;
  }

  // A table keeps the wider of its type and the result's, and gives an untyped NULL its own.
  bool InferTable() {
    const std::optional<iceberg::TableColumns> stored = StoredColumns();
    iceberg::TableColumns table = stored.value_or(iceberg::TableColumns());
    const std::vector<Field> before = table.fields;
    std::vector<Field> result;
    if (!Passes([&] { result = engine::ToTableFields(asset_.inferred.result, before); }))
      return false;
    if (asset_.KeepsRows()) result = query::KeepFileColumn(before, std::move(result));
    const bool keyed = Passes([&] { result = asset_.WriteStrategy().table_fields(result); });
    Passes([&] { iceberg::ResolvePartitionBy(asset_.partition_by, result); });
    const bool keeps_rows = keyed && asset_.KeepsRows() && stored && !object_->IsView();
    if (keeps_rows && asset_.evolve_schema) TakeCommonNumbers(table, result);
    iceberg::Evolution evolution = iceberg::Evolve(table.fields, result, table.last_column_id);
    if (keeps_rows) {
      // A write adds these to a table's rows, whatever `evolve_schema` says.
      const std::vector<std::string> added = asset_.AddedColumns();
      const size_t adopted = std::erase_if(evolution.changes, [&](const auto& change) {
        return change.kind == iceberg::SchemaChange::Kind::kAdded &&
               std::ranges::count(added, change.column) > 0;
      });
      WarnOfSchemaChanges(table.fields, evolution);
      if (!asset_.evolve_schema && evolution.changes.empty() && adopted == 0 &&
          evolution.fields != before) {
        DoubtForGood(fmt::format("a full refresh would reorder the columns of `{}`", asset_.name));
        evolution.fields = before;
      }
    }
    knowledge_.changing = evolution.fields != before;
    SetTable(evolution.fields);
    return true;
  }

  bool HasRows() const { return catalog::LoadMetadata(context.store, *object_).Rows() > 0; }

  // Converts types as a write does when a column changes from one numeric type to another.
  void TakeCommonNumbers(iceberg::TableColumns& table, std::vector<Field>& result) const {
    const std::vector<Field> for_table = iceberg::WithCommonNumbers(table.fields, result);
    std::vector<Field> for_result = iceberg::WithCommonNumbers(result, table.fields);
    if ((for_table == table.fields && for_result == result) || !HasRows()) return;
    iceberg::Evolution converted = iceberg::Evolve(table.fields, for_table, table.last_column_id);
    table.fields = std::move(converted.fields);
    table.last_column_id = converted.last_column_id;
    result = std::move(for_result);
  }

  void WarnOfHiddenValues(const std::vector<iceberg::SchemaChange>& changes,
                          const std::string& offer) {
    using enum iceberg::SchemaChange::Kind;
    for (const iceberg::SchemaChange& change : changes) {
      if (change.kind != kRetyped && change.kind != kDropped) continue;
      Report(kAdvice,
             {ErrorKind::kInvalid, PlaceOfColumn(asset_, Text(asset_.path), change.column),
              fmt::format("{}: after a run, the rows that `{}` has now {}", change.ToString(),
                          asset_.name,
                          change.kind == kRetyped ? "will read as NULL in it" : "lose that column"),
              write::HintForMismatch(
                  change.kind == kDropped ? offer : "",
                  "restore the column, or rebuild the table with `lakana run --full-refresh`")});
    }
  }

  void WarnOfSchemaChanges(const std::vector<Field>& before, const iceberg::Evolution& evolution) {
    if (evolution.changes.empty()) return;
    const bool has_rows = HasRows();
    const std::vector<std::string> keys =
        std::visit([](const auto& each) { return each.KeyColumns(); }, asset_.materialization);
    const bool new_key =
        has_rows && std::ranges::any_of(keys, [&](const std::string& key) {
          return !iceberg::KeepsAllValues(before, *iceberg::FindField(evolution.fields, key));
        });
    const std::string offer =
        write::OfferRenames(before, evolution.fields, write::RenameSyntax::kYaml);
    if (asset_.evolve_schema && !new_key) {
      if (has_rows) WarnOfHiddenValues(evolution.changes, offer);
      return;
    }
    std::string message = fmt::format(
        "a run will refuse this, as its schema differs from that of `{}`:", asset_.name);
    for (const iceberg::SchemaChange& change : evolution.changes)
      message += "\n  - " + change.ToString();
    const std::string& column = evolution.changes.front().column;
    Report(
        kAdvice,
        {ErrorKind::kInvalid, PlaceOfColumn(asset_, Text(asset_.path), column), message,
         write::HintForMismatch(
             offer, fmt::format("restore the table's columns, {}or rebuild it with `lakana run "
                                "--full-refresh`",
                                new_key ? "" : "allow the change with `evolve_schema: true`, "))});
  }

  void SetTable(const std::vector<Field>& fields) {
    for (const Field& field : fields)
      asset_.inferred.columns.emplace_back(field.name, field.type.ToString());
    schemas.SetTable(asset_.name, fields, knowledge_);
  }

  Asset& asset_;
  TypeReport& report_;
  const catalog::Object* const object_;
  Knowledge knowledge_;
};

}  // namespace

bool MustRunForColumns(const Asset& asset, const Tree& tree) {
  return MatchVariant(
      asset.kind, [&](const SqlAsset&) { return asset.on_spark; },
      [](const PythonAsset&) { return true; }, [](const Source&) { return true; },
      [](const DatabaseSource& source) { return !source.skips_other_columns; },
      [&](const Seed&) {
        const std::optional<std::string>& bytes = tree.files.at(asset.path).bytes;
        std::error_code ignored;
        return (bytes ? bytes->size() : fs::file_size(tree.root / asset.path, ignored)) >
               kMaxSeedBytes;
      });
}

TypeReport CheckTypes(const query::Context& context, const TypeCheckInput& input,
                      Manifest& manifest, InferredSchemas& schemas) {
  const Shared shared{context, input, manifest,
                      std::make_shared<engine::Definitions>(manifest.Definitions()), schemas};
  for (const auto& [key, table] : manifest.external_tables) {
    if (!table.columns.empty() && schemas.Existing(key) == nullptr)
      schemas.SetTable(key, DeclaredFields(table.columns), {});
  }
  std::vector<TypeReport> reports(manifest.assets.size());
  const auto check = [&](size_t index) {
    context.cancel.Check();
    Asset& asset = manifest.assets[index];
    asset.inferred = {};
    const bool stays = !input.selected.empty() && !input.selected[index];
    if (stays && (schemas.Existing(asset.name) != nullptr || !input.sees_all)) return;
    TypeReport& report = reports[index];
    AssetChecker checker(shared, asset, report);
    checker.Run(input.current.at(index));
    checker.CheckRefresh();
    if (auto* sql = std::get_if<SqlAsset>(&asset.kind)) sql->parsed.reset();
    if (asset.inferred.columns.empty()) asset.inferred = {};
    const Knowledge& knowledge = checker.knowledge();
    if (asset.IsDuckDbSql() && !knowledge.doubt.empty() && !knowledge.lasting)
      report.unchecked.push_back({asset.name, knowledge.doubt});
  };
  for (const std::vector<size_t>& level : Levels(ParentsOf(manifest)))
    ParallelFor(level.size(), UsableCores(), [&](size_t i) { check(level[i]); });

  TypeReport all;
  for (TypeReport& report : reports) {
    std::ranges::move(report.findings, std::back_inserter(all.findings));
    std::ranges::move(report.unchecked, std::back_inserter(all.unchecked));
    std::ranges::move(report.capabilities, std::back_inserter(all.capabilities));
  }
  CheckTypesOfChecks(context, input.tree, input.previous, manifest, schemas, all);
  return all;
}

}  // namespace lakana::project
