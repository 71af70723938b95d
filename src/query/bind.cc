#include "query/bind.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/security/inheritance.h"
#include "catalog/tables/table_files.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/substitution.h"
#include "query/file_column.h"
#include "query/past.h"
#include "query/policies.h"
#include "query/recipe.h"
#include "query/skipping.h"

namespace lakana::query {
namespace {

// Resolves names in one snapshot of the database, and then turns them into SELECTs.
class CatalogResolver {
 public:
  explicit CatalogResolver(const Context& context,
                           engine::FileInStar file = engine::FileInStar::kHidden,
                           TableResolver substitute = {})
      : context_(context), file_(file), substitute_(std::move(substitute)), skipping_(context) {}

  // A query, unlike a run, requires SUBMIT_QUERY on the objects that it names.
  void RequireSubmitQuery() { is_query_ = true; }
  // Uses these objects instead of looking them up in the catalog.
  void Recall(const std::vector<catalog::Object>& objects) { recalled_ = &objects; }
  // Uses that query's objects, and its policies on them.
  void Recall(const BoundQuery& first) {
    Recall(first.objects);
    first_ = &first;
  }
  // Gives each table a traced stand-in instead of a scan.
  void OnlyOutline() { outlining_ = true; }

  // Looks up the tables that aren't substituted. With `locates`, an error gets the offset of the
  // table at fault.
  void Pin(std::vector<engine::TableReference> tables, bool locates = false) {
    std::erase_if(tables, [&](const auto& table) { return Substitute(table).has_value(); });
    if (tables.empty()) return;
    context_.database.Read([&](db::Transaction& tx) {
      for (const engine::TableReference& table : tables) {
        try {
          const catalog::Guard guard = context_.Guard(tx);
          guard.RequireOnObject(access::Right::kReadTable, table.name);
          if (is_query_) guard.RequireOnObject(access::Right::kSubmitQuery, table.name);
          PinOne(tx, table.name, 0);
          pinned_.at(FoldName(table.name)).named = true;
        } catch (Error& error) {
          if (locates) error.offset = table.begin;
          throw;
        }
      }
      recipe_.policies_exist = catalog::AnyPolicyExists(tx);
    });
    for (auto& [key, pinned] : pinned_) SettlePolicies(context_, pinned.object, pinned.policies);
  }

  // Returns the SQL that `splice` builds with Splice and Select, reading only the files that it can
  // use. `splice` may be called twice: first for a sketch, with stand-ins for the tables.
  std::vector<engine::SplicedSql> Read(
      const std::function<std::vector<engine::SplicedSql>()>& splice,
      const std::function<std::string()>& narrowing = {}) {
    if (const auto sketches = Sketch(splice)) skipping_.Plan(*sketches, narrowing);
    std::vector<engine::SplicedSql> queries = splice();
    for (engine::SplicedSql& sql : queries) skipping_.Finish(sql);
    return queries;
  }

  engine::SplicedSql Read(const engine::ParsedQuery& query,
                          const std::function<std::string()>& narrowing = {}) {
    return std::move(Read([&] { return std::vector{Splice(query)}; }, narrowing).front());
  }

  engine::SplicedSql Splice(const engine::ParsedQuery& query) {
    const auto resolve = [&](const engine::TableReference& table) -> ResolvedTable {
      if (auto substitute = Substitute(table)) return std::move(*substitute);
      return {table.at ? SelectPast(query, table) : Select(table.name),
              pinned_.at(FoldName(table.name)).is_source};
    };
    return SpliceTables(context_, query, resolve, file_);
  }

  const engine::SplicedSql& Select(const std::string& name) {
    Pinned& pinned = pinned_.at(FoldName(name));
    if (!pinned.select.text().empty()) return pinned.select;
    const catalog::Object& object = pinned.object;
    // If a table with a policy has become a view, the policy refuses the read.
    if (!object.IsView() || pinned.policies.Any()) {
      if (sketching_)
        return pinned.select = skipping_.StandIn(object.id, *pinned.metadata, pinned.policies);
      if (!object.IsView()) {
        Recipe::Table& table = AddToRecipe(object, FieldsOf(pinned), pinned.policies);
        table.snapshot_id = pinned.metadata->current_snapshot_id.value_or(0);
        table.rows = pinned.metadata->Rows();
      }
      if (pinned.metadata && !pinned.policies.Any() && !pinned.is_source)
        plain_[FoldName(name)] = pinned.metadata->CurrentSchema().fields;
      if (outlining_ && !object.IsView()) return pinned.select = OutlineTable(pinned);
      return pinned.select = SelectTable(context_, object, pinned.policies,
                                         std::move(pinned.metadata), skipping_.Wanted(object.id));
    }
    recipe_.views[FoldName(name)] = object.view_sql;
    try {
      return pinned.select =
                 Splice(engine::ParseView(object.view_sql, context_.engine, context_.cancel));
    } catch (Error& error) {
      error.offset.reset();  // The offset refers to the view's SQL, not the query's.
      throw;
    }
  }

  // Returns the tables that were read under no policy, or none if any read used time travel.
  FieldsByTable PlainTables() const { return reads_past_ ? FieldsByTable() : plain_; }

  // REQUIRES: Read is done. `sql` is the query, as a view would store it.
  Recipe TakeRecipe(std::string sql, const std::vector<engine::Column>& columns) {
    recipe_.sql = std::move(sql);
    recipe_.file = file_;
    for (Recipe::Table& table : recipe_.tables)
      table.is_source = pinned_.at(FoldName(table.input.name)).is_source;
    RefuseWithheldColumns(columns);
    return std::move(recipe_);
  }

  std::vector<catalog::InputVersion> Versions() const {
    std::vector<catalog::InputVersion> versions;
    versions.reserve(pinned_.size());
    for (const auto& [key, pinned] : pinned_)
      versions.push_back(
          {pinned.object.id, pinned.object.version, pinned.policies.Hash(), !pinned.named});
    return versions;
  }

  void ListObjects(BoundQuery& query) const {
    for (const auto& [key, pinned] : pinned_) {
      query.objects.push_back(pinned.object);
      query.policies.push_back(pinned.policies);
    }
  }

 private:
  struct Pinned {
    catalog::Object object;
    bool whole = false;  // False while we are still resolving what lies beneath it.
    bool named = false;  // False if only a view reads it.
    catalog::CallerPolicies policies;
    engine::SplicedSql select;
    std::optional<iceberg::TableMetadata> metadata;  // Until `select` is made from it.
    bool is_source = false;
  };

  // Asks the caller's resolver. It may read files, so it is asked once for each name, and never in
  // a transaction.
  std::optional<ResolvedTable> Substitute(const engine::TableReference& table) {
    if (!substitute_) return std::nullopt;
    if (table.at) return substitute_(table);
    const auto [known, is_new] =
        substitutes_.try_emplace(table.is_file ? table.name : FoldName(table.name));
    if (is_new) known->second = substitute_(table);
    return known->second;
  }

  std::vector<iceberg::Field> FieldsOf(Pinned& pinned) const {
    try {
      if (!pinned.metadata) pinned.metadata = catalog::LoadMetadata(context_.store, pinned.object);
    } catch (const Error& error) {
      if (pinned.policies.Any()) throw engine::HiddenFileError(error.kind);
      throw;
    }
    return pinned.metadata->CurrentSchema().fields;
  }

  Recipe::Table& AddToRecipe(const catalog::Object& table, std::vector<iceberg::Field> fields,
                             const catalog::CallerPolicies& policies) {
    Recipe::Table& added = recipe_.tables.emplace_back(Recipe::TableOf(table, std::move(fields)));
    added.input.applied = catalog::AppliedBy(policies);
    return added;
  }

  // REQUIRES: the table is the recipe's last.
  engine::SplicedSql OutlineTable(const Pinned& pinned) const {
    const std::vector<iceberg::Field>& fields = recipe_.tables.back().fields;
    const std::string stand_in = engine::StandIn(fields);
    SelectUnder(pinned.policies, pinned.object, fields, stand_in);  // It throws if a read would.
    return engine::SplicedSql(engine::TracedInput(stand_in, recipe_.tables.size() - 1));
  }

  void RefuseWithheldColumns(const std::vector<engine::Column>& columns) const {
    if (withheld_.empty()) return;
    const std::vector<iceberg::Field> result(1, {.id = 1, .name = "result"});
    catalog::Provenance record =
        PendingRecord(recipe_, std::vector<std::string>(columns.size(), "result"), result);
    Trace(context_, record);
    for (const auto& [table, column] : withheld_) {
      const catalog::ProvenanceInput& input = record.inputs.at(table);
      if (record.state != catalog::Provenance::State::kTraced || input.Uses(column))
        RefuseDropped(context_, {.name = input.name}, input.columns.at(column));
    }
  }

  // Returns nothing if no table is worth skipping files for, or if one can't be read. The real
  // splice then reports why, and reveals no more than the caller may know.
  std::optional<std::vector<engine::SplicedSql>> Sketch(
      const std::function<std::vector<engine::SplicedSql>()>& splice) {
    std::optional<std::vector<engine::SplicedSql>> sketches;
    try {
      for (auto& [key, pinned] : pinned_) {
        if (pinned.object.IsView() && pinned.policies.Any()) return std::nullopt;
      }
      for (auto& [key, pinned] : pinned_) {
        if (pinned.object.IsView()) continue;
        pinned.metadata = catalog::LoadMetadata(context_.store, pinned.object);
        pinned.is_source = IsSourceTable(*pinned.metadata);
        sketching_ = sketching_ || (!outlining_ && IsWorthSkipping(context_, *pinned.metadata));
      }
      if (sketching_) sketches = splice();
    } catch (const Error& error) {
      // The store has already retried.
      const auto under_policy = [](const auto& entry) { return entry.second.policies.Any(); };
      if (TraitsOf(error.kind).is_transient && std::ranges::none_of(pinned_, under_policy)) throw;
      context_.cancel.Check();
    }
    sketching_ = false;
    next_moment_ = 0;
    for (auto& [key, pinned] : pinned_) pinned.select = {};
    return sketches;
  }

  engine::SplicedSql SelectPast(const engine::ParsedQuery& query,
                                const engine::TableReference& table) {
    const Pinned& pinned = pinned_.at(FoldName(table.name));
    try {
      // The sketch and the query must mean one snapshot, whatever the clock says.
      if (next_moment_ == moments_.size())
        moments_.push_back(MomentOf(context_, query, table.at.value()));
      const Moment moment = moments_[next_moment_++];
      const std::string key = fmt::format("{} {} {}", pinned.object.id,
                                          moment.time_ms.value_or(INT64_MIN), moment.version);
      const Past past = OpenPast(context_, pinned.object, moment);
      reads_past_ = true;
      if (sketching_) return skipping_.StandIn(key, past.metadata, past.policies);
      engine::SplicedSql select = query::SelectPast(context_, past, skipping_.Wanted(key));
      for (const iceberg::Field& field : past.withheld)
        withheld_.emplace_back(recipe_.tables.size(), field.id);
      AddToRecipe(past.table, past.fields(), past.policies).is_past = true;
      return select;
    } catch (Error& error) {
      if (!error.offset) error.offset = table.begin;
      throw;
    }
  }

  std::optional<catalog::Object> Find(db::Transaction& tx, const std::string& name) const {
    if (recalled_ == nullptr) return context_.Find(tx, name);
    for (const catalog::Object& object : *recalled_) {
      if (FoldName(object.name) == FoldName(name)) return object;
    }
    return std::nullopt;
  }

  void PinOne(db::Transaction& tx, const std::string& name, size_t depth) {
    if (const auto found = pinned_.find(FoldName(name)); found != pinned_.end()) {
      if (found->second.whole) return;
      throw Error(ErrorKind::kQuery, fmt::format("the view `{}` reads itself", name));
    }
    if (depth > kMaxViewDepth) {
      throw Error(ErrorKind::kQuery,
                  fmt::format("views nest over {} deep at `{}`", kMaxViewDepth, name),
                  "make a table of one of them");
    }
    auto object = Find(tx, name);
    if (!object || object->IsArtifact())  // GetObject throws the reason why it can't be read.
      object = catalog::GetObject(tx, context_.caller, context_.environment, name);
    if (object->IsView() && object->view_sql.empty()) {
      throw Error(
          ErrorKind::kQuery,
          fmt::format("another engine made the view `{}`, with no SQL in DuckDB's dialect", name),
          "the same text can mean something else here; make a view of your own");
    }
    Pinned& pinned = pinned_[FoldName(name)] = {std::move(*object)};
    pinned.policies = first_ != nullptr ? first_->policies.at(first_->IndexOf(pinned.object.id))
                                        : catalog::PoliciesFor(tx, context_.caller, pinned.object);
    for (const std::string& input : pinned.object.view_inputs) {
      context_.Guard(tx).RequireBeneathView(input, name);
      if (!Find(tx, input)) {
        throw Error(ErrorKind::kNotFound,
                    fmt::format("the view `{}` reads `{}`, which no longer exists", name, input),
                    "make that table again, or change the view");
      }
      PinOne(tx, input, depth + 1);
    }
    pinned.whole = true;
  }

  const Context& context_;
  const engine::FileInStar file_;
  const TableResolver substitute_;
  std::map<std::string, std::optional<ResolvedTable>> substitutes_;
  bool is_query_ = false;
  bool outlining_ = false;
  Skipping skipping_;
  bool sketching_ = false;
  // The moments of the `AT` clauses, in the order that a splice meets them.
  std::vector<Moment> moments_;
  size_t next_moment_ = 0;
  const std::vector<catalog::Object>* recalled_ = nullptr;
  const BoundQuery* first_ = nullptr;
  std::map<std::string, Pinned> pinned_;
  FieldsByTable plain_;
  bool reads_past_ = false;
  Recipe recipe_;
  std::vector<std::pair<size_t, int>> withheld_;  // Columns of the recipe's tables, by their ids.
};

engine::RowOrder OrderOf(const engine::ParsedQuery& query) {
  return query.ordered ? engine::RowOrder::kOneFile : engine::RowOrder::kAny;
}

BoundQuery BindThrough(CatalogResolver& tables, const Context& context, std::string_view sql,
                       const engine::Definitions& definitions, const Shortcuts& shortcuts) {
  const engine::ParsedQuery parsed =
      engine::ParseQuery(sql, context.engine, context.cancel, definitions);
  BoundQuery query{.order = OrderOf(parsed), .by_user = true};
  for (const engine::TableReference& table : parsed.tables) query.names.push_back(table.name);
  if (!context.caller.task) tables.RequireSubmitQuery();
  tables.Pin(parsed.tables, /*locates=*/true);
  query.sql = tables.Read(parsed, shortcuts.narrowing);
  auto known = shortcuts.columns ? shortcuts.columns(tables.PlainTables()) : std::nullopt;
  query.columns = known ? std::move(*known) : query.sql.Describe(context.engine, context.cancel);
  const bool stands_alone = parsed.substitutions.empty() &&
                            std::ranges::none_of(parsed.tables, &engine::TableReference::is_short);
  query.recipe = std::make_shared<Recipe>(tables.TakeRecipe(
      stands_alone ? std::string(sql)
                   : engine::ViewSql(sql, definitions, context.engine, context.cancel),
      query.columns));
  query.inputs = tables.Versions();
  tables.ListObjects(query);
  return query;
}

}  // namespace

size_t BoundQuery::IndexOf(const std::string& object_id) const {
  return static_cast<size_t>(std::ranges::find(objects, object_id, &catalog::Object::id) -
                             objects.begin());
}

BoundQuery Bind(const Context& context, std::string_view sql,
                const engine::Definitions& definitions, const Shortcuts& shortcuts,
                engine::FileInStar file, const TableResolver& resolver) {
  CatalogResolver tables(context, file, resolver);
  BoundQuery query = BindThrough(tables, context, sql, definitions, shortcuts);
  query.file_in_star = file;
  return query;
}

BoundQuery Outline(const Context& context, std::string_view sql,
                   const engine::Definitions& definitions, const Shortcuts& shortcuts,
                   const TableResolver& resolver) {
  CatalogResolver tables(context, engine::FileInStar::kHidden, resolver);
  tables.OnlyOutline();
  return BindThrough(tables, context, sql, definitions, shortcuts);
}

BoundQuery Rebind(const Context& context, std::string_view sql,
                  const engine::Definitions& definitions, const BoundQuery& first,
                  const TableResolver& resolver, const std::function<std::string()>& narrowing) {
  const engine::ParsedQuery parsed =
      engine::ParseQuery(sql, context.engine, context.cancel, definitions);
  CatalogResolver again(context, first.file_in_star, resolver);
  again.Recall(first);
  again.Pin(parsed.tables);
  BoundQuery query = first;
  query.sql = again.Read(parsed, narrowing);
  return query;
}

BoundQuery BindAsOf(const Context& context, const std::string& view_sql,
                    const std::vector<catalog::Object>& objects) {
  const engine::ParsedQuery parsed = engine::ParseView(view_sql, context.engine, context.cancel);
  BoundQuery query{.order = OrderOf(parsed), .by_user = true};
  for (const engine::TableReference& table : parsed.tables) query.names.push_back(table.name);
  CatalogResolver resolver(context);
  resolver.Recall(objects);
  resolver.Pin(parsed.tables);
  query.sql = resolver.Read(parsed);
  query.columns = query.sql.Describe(context.engine, context.cancel);
  query.recipe = std::make_shared<Recipe>(resolver.TakeRecipe(view_sql, query.columns));
  return query;
}

std::vector<BoundQuery> BindTables(const Context& context, const std::vector<std::string>& names) {
  CatalogResolver resolver(context);
  std::vector<engine::TableReference> tables(names.size());
  for (size_t i = 0; i < names.size(); ++i) tables[i].name = names[i];
  resolver.Pin(std::move(tables));
  std::vector<engine::SplicedSql> selects = resolver.Read([&] {
    std::vector<engine::SplicedSql> whole;
    whole.reserve(names.size());
    for (const std::string& name : names) whole.push_back(resolver.Select(name));
    return whole;
  });
  std::vector<BoundQuery> queries;
  for (const std::string& name : names) {
    BoundQuery& query = queries.emplace_back(BoundQuery{.sql = std::move(selects[queries.size()])});
    query.columns = query.sql.Describe(context.engine, context.cancel);
    query.names = {name};
    query.inputs = resolver.Versions();
  }
  return queries;
}

BoundQuery BindFiles(const Context& context, std::string select) {
  BoundQuery query{.sql = engine::SplicedSql(std::move(select))};
  query.columns = query.sql.Describe(context.engine, context.cancel);
  return query;
}

void LocateError(Error& error, const std::string& path, std::string_view text, size_t start) {
  if (error.offset && !error.location)
    error.location = Location::At(path, text, start + *error.offset);
  error.offset.reset();
}

}  // namespace lakana::query
