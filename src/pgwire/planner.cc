#include "pgwire/planner.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/tokens.h"
#include "api/admission.h"
#include "api/messages/queries.h"
#include "base/lookup.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/bound_values.h"
#include "engine/sql/tokens.h"
#include "instance/placement.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/sql/system_tables.h"
#include "pgwire/sql/view_integers.h"
#include "pgwire/values/rows.h"
#include "query/interactive/interactive.h"

namespace lakana::pgwire {
namespace {

// It requires what an exported query does, and the audit log names it by this port.
const api::Operation& SqlPortOperation() {
  static const api::Operation kOperation = [] {
    api::Operation operation = api::FindOperation(api::kQueriesExport.name);
    operation.name = "queries.sql_port";
    return operation;
  }();
  return kOperation;
}

WireType TypeOfResult(const engine::Column& column, const Translation& translation) {
  const WireType type = WireTypeOf(column.type.ToString());
  const WireType exact = WireTypeOf(ValueOrEmpty(translation.catalog_types, column.name));
  const bool fits = exact.scalar != nullptr && exact.is_array == type.is_array &&
                    exact.scalar->engine_name == type.scalar->engine_name;
  return fits ? exact : type;
}

Field FieldOf(const engine::Column& column, const Translation& translation) {
  const WireType type = TypeOfResult(column, translation);
  return {column.name, type.oid(), type.size(), type.modifier()};
}

// Returns the type of the parameter in `x + $1` or `x * $1`, where `x` has the type `peer`.
WireType TypeBeside(const WireType& peer, Relation relation) {
  using enum TypeKind;
  const TypeKind kind = peer.scalar->kind;
  if (relation == Relation::kMultiplied && kind == kInterval) return WireTypeOf("DOUBLE");
  if (relation != Relation::kAdded) return peer;
  if (kind == kDate) return WireTypeOf("INTEGER");
  return kind == kTime || kind == kTimestamp || kind == kTimestampTz ? WireTypeOf("INTERVAL")
                                                                     : peer;
}

// A column's type may depend on whether a parameter is NULL, or on a table that has changed since.
WireType KeepPromise(const engine::Column& column, const WireType& type, const Field& promised) {
  if (type.oid() == promised.type) return type;
  if (column.type.name == "NULL" || promised.type == kTextOid) return WireTypeOf(promised.type);
  throw SqlError(
      sqlstate::kFeatureNotSupported, "cached plan must not change result type",
      fmt::format("the type of `{}` has changed; prepare the statement again", column.name));
}

void ShapeResult(Plan& plan, const query::BoundQuery& rows,
                 const std::optional<std::vector<Field>>& promised) {
  if (promised && promised->size() != rows.columns.size()) {
    throw SqlError(sqlstate::kFeatureNotSupported, "cached plan must not change result type",
                   "the query's columns have changed; prepare the statement again");
  }
  std::vector<std::string> items;
  bool converts = false;
  for (size_t i = 0; i < rows.columns.size(); ++i) {
    const engine::Column& column = rows.columns[i];
    plan.fields.push_back(promised ? (*promised)[i] : FieldOf(column, plan.translation));
    plan.types.push_back(
        KeepPromise(column, TypeOfResult(column, plan.translation), plan.fields.back()));
    items.push_back(ForWire(engine::PositionalName(i), column.type, plan.types.back()));
    converts = converts || items.back() != engine::PositionalName(i);
  }
  plan.sql = converts ? engine::SelectFrom(rows.sql, items.size(), Join(items, ", ")) : rows.sql;
}

}  // namespace

// One attempt to bind a statement, and all that its SQL needs until it has run.
class Planner::Binding {
 public:
  Binding(const Planner& planner, const QueryText& query, Cancel cancel)
      : cancel_(std::move(cancel)),
        session_(planner.session_),
        context_(planner.Admit(*cancel_)),
        query_(query),
        system_(context_, session_) {}

  const query::Context& context() const { return context_; }
  const Translation& translation() const { return translation_; }
  bool has_read_nothing() const { return !has_read_system_ && !binder_->has_used_extras(); }

  void Define(size_t number, std::string sql) {
    definitions_.variables[ParameterName(number)] = std::move(sql);
  }

  void Define(const std::vector<Parameter>& parameters) {
    if (parameters.empty()) return;
    std::vector<std::optional<std::string>> texts;
    texts.reserve(parameters.size());
    for (const Parameter& parameter : parameters) texts.push_back(parameter.text);
    values_.emplace(context_.engine.values(), texts);
    for (size_t i = 0; i < parameters.size(); ++i)
      Define(i + 1, fmt::format("CAST({} AS {})", values_->Sql(i), parameters[i].type));
  }

  query::BoundQuery Bind() {
    try {
      translation_ = Translate(query_.sql, session_, context_.engine.macros());
      return BindTranslation([&] {
        return binder_.emplace(context_, definitions_, resolver_).Bind(translation_.sql.text());
      });
    } catch (Error& error) {
      access::AuditDenial(context_.database, context_.caller, context_.environment.name,
                          SqlPortOperation().name, error);
      LocateInQuery(error, query_, translation_);
      throw;
    }
  }

  // These two fetch no data file. They return nothing where only Bind can give the answer, or the
  // right error.
  std::vector<engine::Column> Describe() {
    return FromOutline(Purpose::kRun,
                       [](const query::BoundQuery& outline) { return outline.columns; });
  }
  std::vector<engine::Column> InferTypes() {
    return FromOutline(Purpose::kInferTypes, [&](const query::BoundQuery& outline) {
      return context_.engine.DescribeParameters(outline.sql.text(), *cancel_);
    });
  }

 private:
  std::vector<engine::Column> FromOutline(
      Purpose purpose,
      const std::function<std::vector<engine::Column>(const query::BoundQuery&)>& read) {
    try {
      translation_ = Translate(query_.sql, session_, context_.engine.macros(), purpose);
      return read(BindTranslation([&] {
        return query::Outline(context_, translation_.sql.text(), definitions_, {}, resolver_);
      }));
    } catch (const Error& error) {
      if (cancel_->Stopped() || TraitsOf(error.kind).is_transient) throw;
      return {};
    }
  }

  query::BoundQuery BindTranslation(const std::function<query::BoundQuery()>& bind) {
    query::BoundQuery bound = WithShortNames(bind);
    if (!translation_.divides) return bound;
    auto exact = WithViewsAsDecimals(context_, translation_.sql, definitions_, bound);
    if (!exact) return bound;
    translation_.sql = std::move(*exact);
    return bind();
  }

  // Most queries name their tables in full, and needn't wait for a list of all tables.
  query::BoundQuery WithShortNames(const std::function<query::BoundQuery()>& bind) {
    try {
      return bind();
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kNotFound && error.kind != ErrorKind::kForbidden) throw;
    }
    std::vector<std::string> tables;
    context_.database.Read([&](db::Transaction& tx) {
      for (const catalog::Object& object : context_.Guard(tx).VisibleObjects()) {
        if (!object.IsArtifact()) tables.push_back(object.name);
      }
    });
    engine::WholeNames& names = definitions_.whole_names;
    // Some tools put the database before each name.
    for (const std::string& table : tables)
      names[FoldName(context_.environment.name + "." + table)] = table;
    for (const std::string& table : tables) names.erase(FoldName(table));
    short_names_ = TablesByShortName(tables, session_.variables);
    for (const auto& [name, candidates] : short_names_) {
      if (candidates.size() == 1 && FindSystemTable(name) == nullptr) names[name] = candidates[0];
    }
    return bind();
  }

  std::optional<query::ResolvedTable> Resolve(const engine::TableReference& table) {
    if (table.at && FindSystemTable(AsciiLower(table.name)) != nullptr) return std::nullopt;
    if (std::optional<std::string> select = system_.Select(table.name)) {
      has_read_system_ = true;
      return query::ResolvedTable{engine::SplicedSql(std::move(*select))};
    }
    const auto found = short_names_.find(FoldName(table.name));
    if (found == short_names_.end()) return std::nullopt;
    Error error = SqlError(sqlstate::kAmbiguousAlias,
                           fmt::format("`{}` may mean {}", table.name, Join(found->second, " or ")),
                           "write its namespace, or set `search_path`");
    error.offset = table.begin;
    throw std::move(error);
  }

  const Cancel cancel_;
  const SessionFacts& session_;
  const query::Context context_;
  const QueryText query_;
  SystemTables system_;
  const query::TableResolver resolver_ = [this](const auto& table) { return Resolve(table); };
  Translation translation_;
  engine::Definitions definitions_;
  std::map<std::string, std::vector<std::string>> short_names_;
  std::optional<engine::BoundValues> values_;
  std::optional<query::InteractiveBinder> binder_;
  bool has_read_system_ = false;
};

Planner::Planner(const query::Services& services, QuerySlots slots, std::string token,
                 const SessionFacts& session)
    : services_(services), slots_(slots), token_(std::move(token)), session_(session) {}

query::Context Planner::Admit(const Cancellation& cancel) const {
  api::Request request;
  request.environment = session_.environment;
  request.is_from_wire = true;
  request.caller = services_.database.Read(
      [&](db::Transaction& tx) { return access::Authenticate(tx, token_); });
  const auto [caller, environment] = api::Admit(services_.database, SqlPortOperation(), request);
  instance::RefuseBorrowedRoot(services_, environment);
  query::Context context = query::OpenContext(services_, caller, environment, cancel);
  context.staged = catalog::ScopeOf(caller);
  return context;
}

void Planner::InferTypes(const QueryText& query, std::vector<Oid>& types,
                         const Cancel& cancel) const {
  if (std::ranges::count(types, Oid{0}) == 0) return;
  const QuerySlot slot(slots_, *cancel);
  Binding binding(*this, query, cancel);
  const auto define = [&](size_t i, const std::string& sql) {
    const std::string type = ReadParameter(types[i], Format::kText, {}).type;
    binding.Define(i + 1, types[i] == 0 ? sql : fmt::format("CAST({} AS {})", sql, type));
  };
  const auto infer = [&] {
    std::map<std::string, WireType> found;
    for (const auto& [name, type] : binding.InferTypes()) {
      if (type.name != "UNKNOWN") found[name] = WireTypeOf(type.ToString());
    }
    return found;
  };
  for (size_t i = 0; i < types.size(); ++i) define(i, fmt::format("${}", i + 1));
  std::map<std::string, WireType> inferred = infer();
  // The engine may stop at the first parameter that it can't infer, so the rest are tried alone.
  constexpr size_t kMostTriedAlone = 32;
  const bool has_several = std::ranges::count(types, Oid{0}) > 1;
  for (size_t i = 0, tried = 0; has_several && i < types.size() && tried < kMostTriedAlone; ++i) {
    if (types[i] != 0 || inferred.contains(std::to_string(i + 1))) continue;
    ++tried;
    for (size_t other = 0; other < types.size(); ++other) define(other, other == i ? "$1" : "NULL");
    for (const auto& [name, type] : infer()) inferred[std::to_string(i + 1)] = type;
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] != 0) continue;
    WireType type = inferred.try_emplace(std::to_string(i + 1), WireTypeOf(kTextOid)).first->second;
    const auto& relations = binding.translation().relations;
    if (const auto found = relations.find(i + 1); found != relations.end())
      type = TypeBeside(type, found->second);
    type.is_array = type.is_array || binding.translation().arrays.contains(i + 1);
    if (binding.translation().oids.contains(i + 1)) type.scalar = WireTypeOf(kOidOid).scalar;
    types[i] = type.oid();
  }
}

std::vector<Field> Planner::Describe(const QueryText& query, const std::vector<Oid>& types,
                                     const Cancel& cancel) {
  std::vector<Parameter> nulls;
  nulls.reserve(types.size());
  for (const Oid type : types) nulls.push_back(ReadParameter(type, Format::kText, {}));
  if (!constant_plans_.contains(query.sql)) {
    const QuerySlot slot(slots_, *cancel);
    Binding binding(*this, query, cancel);
    for (size_t i = 0; i < nulls.size(); ++i)
      binding.Define(i + 1, fmt::format("CAST(${} AS {})", i + 1, nulls[i].type));
    // The engine gives an unknown type if a function needs a parameter's value to be bound.
    const std::vector<engine::Column> columns = binding.Describe();
    const auto is_unknown = [](const engine::Column& column) {
      return column.type.name == "UNKNOWN";
    };
    if (!columns.empty() && std::ranges::none_of(columns, is_unknown)) {
      std::vector<Field> fields;
      fields.reserve(columns.size());
      for (const engine::Column& column : columns)
        fields.push_back(FieldOf(column, binding.translation()));
      // A numeric parameter's digits aren't known yet, and neither are those of what it is part of.
      for (Field& field : fields) field.modifier = types.empty() ? field.modifier : -1;
      return fields;
    }
  }
  return MakePlan(query, nulls, {}, cancel)->fields;
}

std::shared_ptr<const Plan> Planner::MakePlan(const QueryText& query,
                                              const std::vector<Parameter>& parameters,
                                              const std::optional<std::vector<Field>>& promised,
                                              const Cancel& cancel) {
  constexpr size_t kMostConstantPlans = 16;
  constexpr size_t kMostConstantBytes = 1024;
  if (const auto known = constant_plans_.find(query.sql);
      known != constant_plans_.end() && known->second->query.position == query.position) {
    Admit(*cancel);
    return known->second;
  }
  const QuerySlot slot(slots_, *cancel);
  const auto binding = std::make_shared<Binding>(*this, query, cancel);
  binding->Define(parameters);
  if (!snapshot_ && session_.variables.WantsOneSnapshot()) snapshot_.emplace(binding->context());
  const query::BoundQuery rows = binding->Bind();
  if (snapshot_) snapshot_->Check(rows.objects);
  const auto plan = std::make_shared<Plan>();
  plan->query = query;
  plan->translation = binding->translation();
  ShapeResult(*plan, rows, promised);
  if (!rows.objects.empty() || !binding->has_read_nothing() || !parameters.empty() ||
      !plan->translation.is_reusable || query.sql.size() > kMostConstantBytes) {
    plan->held = binding;
    return plan;
  }
  if (constant_plans_.size() == kMostConstantPlans) constant_plans_.clear();
  return constant_plans_[query.sql] = plan;
}

std::unique_ptr<Result> Planner::Open(const QueryText& query,
                                      const std::vector<Parameter>& parameters,
                                      const std::optional<std::vector<Field>>& promised,
                                      const Cancel& cancel) {
  if (parameters.size() < query.parameters) {
    throw SqlError(sqlstate::kUndefinedParameter,
                   fmt::format("there is no parameter ${}", query.parameters));
  }
  return std::make_unique<Result>(MakePlan(query, parameters, promised, cancel), services_.engine,
                                  slots_, services_.settings.max_result_rows);
}

}  // namespace lakana::pgwire
