// Row filters and column masks.
#include "query/policies.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/principals.h"
#include "api/resources.h"
#include "base/clock.h"
#include "base/ids.h"
#include "base/text.h"
#include "catalog/table_files.h"
#include "query/bind.h"

namespace lakana::api {
namespace {

using catalog::Policy;
using catalog::PolicyKind;
using Fields = std::vector<iceberg::Field>;

constexpr auto kManagePolicy = access::Right::kManagePolicy;

Fields FieldsOf(const Call& call, const catalog::Object& table) {
  if (table.IsView()) return {};
  return catalog::LoadMetadata(call.store, table).CurrentSchema().fields;
}

Json PolicyToJson(const Policy& policy, const catalog::Object& table) {
  Json json = {{"id", policy.id},
               {"table", table.name},
               {"principal", policy.for_group ? Json() : Json(policy.subject_name)},
               {"group", policy.for_group ? Json(policy.subject_name) : Json()},
               {"expression", policy.text},
               {"created_at", FormatTime(policy.created_at)}};
  if (policy.kind == PolicyKind::kColumnMask) json["column"] = policy.column_name;
  return json;
}

void AuditPolicy(db::Transaction& tx, const Call& call, std::string_view verb, const Policy& policy,
                 const catalog::Object& table) {
  // Without the expression, which may quote values.
  Json detail = {{"id", policy.id},
                 {policy.for_group ? "group" : "principal", policy.subject_name}};
  if (policy.kind == PolicyKind::kColumnMask) detail["column"] = policy.column_name;
  access::Audit(tx, call.caller,
                fmt::format("{}.{}", ReplaceAll(KindName(policy.kind), " ", "_"), verb),
                call.environment.name, table.name, detail);
}

void SetSubject(db::Transaction& tx, const Call& call, Policy& policy) {
  policy.for_group = call.Has("group");
  if (policy.for_group) {
    const auto group = access::GetGroup(tx, call.caller, call.Text("group"));
    policy.subject_id = group.id;
    policy.subject_name = group.name;
  } else {
    const auto principal = access::GetPrincipal(tx, call.caller, call.Text("principal"));
    policy.subject_id = principal.id;
    policy.subject_name = principal.name;
  }
}

void SetColumn(const Call& call, const catalog::Object& table, const Fields& fields,
               Policy& policy) {
  const std::string name = call.Text("column");
  const iceberg::Field* column = iceberg::FindField(fields, name);
  if (column == nullptr) {
    std::vector<std::string> names;
    for (const iceberg::Field& field : fields) names.push_back(field.name);
    const std::string nearest = Suggest(name, names);
    throw Error(ErrorKind::kNotFound, fmt::format("`{}` has no column `{}`", table.name, name),
                nearest.empty() ? "its columns are " + Join(names, ", ") : nearest);
  }
  policy.column_id = column->id;
  policy.column_name = column->name;
}

// The broken policy that `policy` creates again, if it is plain which. Refuses an exact repeat.
std::optional<Policy> FindPredecessor(std::vector<Policy> others, const Policy& policy,
                                      const Fields& fields) {
  std::vector<Policy> candidates;
  for (Policy& other : others) {
    if (other.kind != policy.kind || other.subject_id != policy.subject_id ||
        FoldColumn(other.column_name) != FoldColumn(policy.column_name)) {
      continue;
    }
    const auto lost = catalog::FindLostColumn(other, fields);
    if (Trim(other.text) == Trim(policy.text)) {
      if (lost) return other;
      throw Error(ErrorKind::kConflict,
                  fmt::format("this {} exists already, as {}", KindName(other.kind), other.id));
    }
    const auto is_lost = [&](auto& use) { return FoldColumn(use.column) == FoldColumn(*lost); };
    if (lost && (policy.kind == PolicyKind::kColumnMask ||
                 std::ranges::any_of(policy.expression.uses, is_lost))) {
      candidates.push_back(std::move(other));
    }
  }
  return candidates.size() == 1 ? std::optional(candidates.front()) : std::nullopt;
}

// What may surprise whoever made `policy`. `others` are the rest of its table's.
Json WarningsOf(db::Transaction& tx, const Policy& policy, const std::vector<Policy>& others,
                const Fields& fields) {
  Json warnings = Json::array();
  for (const engine::ExpressionPart& part : policy.expression.parts) {
    if (part.kind == engine::ExpressionPart::Kind::kHasGroup &&
        std::ranges::none_of(access::ListGroups(tx), [&](const access::Group& group) {
          return FoldName(group.name) == FoldName(part.text);
        })) {
      warnings.push_back(
          fmt::format("there is no group `{}`, so `has_group` is false for it", part.text));
    }
  }
  for (const Policy& other : others) {
    if (other.subject_id != policy.subject_id) continue;
    if (catalog::FindLostColumn(other, fields)) {
      warnings.push_back(
          fmt::format("reads are still refused under the {} {}: create it again, or revoke it",
                      KindName(other.kind), other.id));
    } else if (policy.kind == PolicyKind::kColumnMask && other.column_id == policy.column_id) {
      warnings.push_back(
          fmt::format("the mask {} is on this column too, and two masks give NULL", other.id));
    }
  }
  return warnings;
}

Response CreatePolicy(const Call& call, PolicyKind kind) {
  if (call.Has("principal") == call.Has("group")) {
    throw Error(ErrorKind::kUsage,
                fmt::format("a {} is for one principal or one group", KindName(kind)),
                "give either `--principal P` or `--group G`");
  }
  Policy policy{.id = NewId(), .kind = kind, .text = call.Text("expression")};
  catalog::Object table;
  call.database.Read([&](db::Transaction& tx) {
    table = catalog::GetObject(tx, call.caller, call.environment, call.Name("table"));
  });
  if (table.IsView()) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` is a view, whose readers may read its tables too", table.name),
                "put the policy on those tables, and it holds through the view");
  }
  const Fields fields = FieldsOf(call, table);
  policy.object_id = table.id;
  policy.created_at = NowMillis();
  if (kind == PolicyKind::kColumnMask) SetColumn(call, table, fields, policy);
  try {
    query::CompilePolicy(call, fields, policy);
  } catch (Error& error) {
    query::LocateError(error, "expression", policy.text);
    if (error.kind == ErrorKind::kQuery) error.kind = ErrorKind::kInvalid;
    throw;
  }
  Json body;
  call.database.Write([&](db::Transaction& tx) {
    call.Guard(tx).RequireOnObject(kManagePolicy, table.name);
    const auto now = catalog::FindObject(tx, call.environment, table.name);
    if (!now || now->id != table.id) {
      throw Error(ErrorKind::kConflict, fmt::format("`{}` was dropped meanwhile", table.name));
    }
    SetSubject(tx, call, policy);
    const auto replaced = FindPredecessor(catalog::PoliciesOn(tx, table), policy, fields);
    if (replaced) {
      catalog::DeletePolicy(tx, *replaced);
      AuditPolicy(tx, call, "revoke", *replaced, table);
    }
    body = PolicyToJson(policy, table);
    body["replaces"] = replaced ? Json(replaced->id) : Json();
    body["warnings"] = WarningsOf(tx, policy, catalog::PoliciesOn(tx, table), fields);
    catalog::InsertPolicy(tx, policy);
    AuditPolicy(tx, call, "create", policy, table);
  });
  return {body};
}

struct ManagedTable {
  catalog::Object table;
  std::vector<Policy> policies;
};

// The policies of a kind that the caller may manage, by their table's name.
std::vector<ManagedTable> Managed(db::Transaction& tx, const Call& call, PolicyKind kind) {
  std::map<std::string, std::vector<Policy>> by_table;
  for (Policy& policy : catalog::ListPolicies(tx, call.environment)) {
    if (policy.kind == kind) by_table[policy.object_id].push_back(std::move(policy));
  }
  std::vector<ManagedTable> tables;
  for (const catalog::Object& table : catalog::ListObjects(tx, call.environment)) {
    if (by_table.contains(table.id) && call.Guard(tx).MayOnObject(kManagePolicy, table.name))
      tables.push_back({table, by_table[table.id]});
  }
  return tables;
}

Response ListPolicies(const Call& call, PolicyKind kind) {
  std::vector<ManagedTable> tables;
  call.database.Read([&](db::Transaction& tx) {
    tables = Managed(tx, call, kind);
    if (!call.Has("table")) return;
    call.Guard(tx).RequireOnObject(kManagePolicy, call.Name("table"));
    const auto only = catalog::GetObject(tx, call.caller, call.environment, call.Name("table"));
    std::erase_if(tables, [&](const ManagedTable& other) { return other.table.id != only.id; });
  });
  Json body = Json::array();
  for (const auto& [table, policies] : tables) {
    const Fields fields = FieldsOf(call, table);
    for (const Policy& policy : policies) {
      const std::string why = query::WhyBroken(policy, table, fields);
      body.emplace_back(PolicyToJson(policy, table))["broken"] = why.empty() ? Json() : Json(why);
    }
  }
  return {body};
}

Response RevokePolicy(const Call& call, PolicyKind kind) {
  const std::string id = call.Text("id");
  Json body;
  call.database.Write([&](db::Transaction& tx) {
    for (const auto& [table, policies] : Managed(tx, call, kind)) {
      for (const Policy& policy : policies) {
        if (id.empty() || !policy.id.starts_with(id)) continue;
        if (!body.is_null()) {
          throw Error(ErrorKind::kUsage, fmt::format("several ids start with `{}`", id),
                      "give more of the id");
        }
        catalog::DeletePolicy(tx, policy);
        AuditPolicy(tx, call, "revoke", policy, table);
        body = PolicyToJson(policy, table);
      }
    }
  });
  if (!body.is_null()) return {body};
  throw Error(
      ErrorKind::kNotFound,
      fmt::format("there is no {} `{}` that you may manage", KindName(kind), id),
      fmt::format("`lakana {} list` shows their ids", ReplaceAll(KindName(kind), " ", "-")));
}

template <Response (*Handler)(const Call&, PolicyKind), PolicyKind Kind>
Response For(const Call& call) {
  return Handler(call, Kind);
}

}  // namespace

std::vector<Operation> PolicyOperations() {
  using enum Parameter::Type;
  using enum PolicyKind;
  const Parameter table{"table", kText, true};
  const Parameter expression{"expression", kText, true};
  const Parameter id{"id", kText, true};
  return {
      {"row_filters.create",
       "POST /environments/{environment}/row-filters",
       OnObject(kManagePolicy, "table"),
       {table, {"principal"}, {"group"}, expression},
       For<CreatePolicy, kRowFilter>},
      {"row_filters.list",
       "GET /environments/{environment}/row-filters",
       Somewhere(kManagePolicy),
       {{"table"}},
       For<ListPolicies, kRowFilter>},
      {"row_filters.revoke",
       "DELETE /environments/{environment}/row-filters/{id}",
       Somewhere(kManagePolicy),
       {id},
       For<RevokePolicy, kRowFilter>},
      {"column_masks.create",
       "POST /environments/{environment}/column-masks",
       OnObject(kManagePolicy, "table"),
       {table, {"column", kText, true}, {"principal"}, {"group"}, expression},
       For<CreatePolicy, kColumnMask>},
      {"column_masks.list",
       "GET /environments/{environment}/column-masks",
       Somewhere(kManagePolicy),
       {{"table"}},
       For<ListPolicies, kColumnMask>},
      {"column_masks.revoke",
       "DELETE /environments/{environment}/column-masks/{id}",
       Somewhere(kManagePolicy),
       {id},
       For<RevokePolicy, kColumnMask>},
  };
}

}  // namespace lakana::api
