#include "api/resources/policy_exits.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "catalog/security/renamed_policies.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/substitution.h"
#include "query/file_column.h"
#include "query/recipe.h"

namespace lakana::api {
namespace {

using catalog::Object;
using catalog::Provenance;
using project::Asset;
using query::Recipe;

// Drafts the provenance records that a run of the candidate would leave.
class ExitPlanner {
 public:
  ExitPlanner(const Call& call, const deploy::Candidate& candidate,
              const std::vector<catalog::Policy>& policies)
      : call_(call),
        candidate_(candidate),
        manifest_(candidate.compilation.manifest),
        policies_(policies) {
    for (const Object& object : candidate.existing) existing_[FoldName(object.name)] = &object;
    for (catalog::Policy& policy : policies_) {
      const auto table = std::ranges::find(candidate.existing, policy.object_id, &Object::id);
      if (table != candidate.existing.end()) {
        policy = catalog::WithRenames(std::move(policy), table->renames.columns);
        policy.table = table->name;
      }
      governed_.insert(FoldName(policy.table));
    }
  }

  std::vector<PolicyExit> Run() {
    query::TracePending(call_, candidate_.existing);
    call_.database.Read([&](db::Transaction& tx) {
      catalog::Inheritance inheritance = Open(tx);
      for (const auto& [key, object] : existing_) {
        if (!inheritance.Of(*object).policies.empty()) governed_.insert(key);
      }
    });
    SpreadToReaders();
    std::vector<const Asset*> readers;
    std::vector<Provenance> records;
    for (const Asset& asset : manifest_.assets) {
      if (!IsDrafted(asset)) continue;
      readers.push_back(&asset);
      records.push_back(Draft(asset));
      records.back().id = Planned(asset).provenance;
      records.back().created_at = INT64_MAX;
    }
    std::vector<PolicyExit> list;
    call_.database.Read([&](db::Transaction& tx) {
      catalog::Inheritance inheritance = Open(tx);
      for (const Provenance& record : records) inheritance.Assume(record);
      for (const Asset* asset : readers) {
        const auto exits = inheritance.Of(Planned(*asset)).exits;
        std::ranges::move(DescribePolicyExits(call_.Guard(tx), asset->name, exits),
                          std::back_inserter(list));
      }
    });
    return list;
  }

 private:
  catalog::Inheritance Open(db::Transaction& tx) const {
    return {tx, call_.environment.id, policies_};
  }

  static bool IsView(const Asset& asset) { return asset.Is<project::View>(); }

  std::vector<std::string> InputsOf(const std::string& name) const {
    std::vector<std::string> names;
    if (const Asset* asset = manifest_.Find(name)) {
      for (const project::Input& input : asset->inputs) names.push_back(input.name);
    } else if (const auto found = existing_.find(FoldName(name)); found != existing_.end()) {
      names = found->second->view_inputs;
    }
    return names;
  }

  // Finds everything downstream of a policy, since only that is worth tracing.
  void SpreadToReaders() {
    std::multimap<std::string, std::string> readers;
    const auto add = [&](const std::string& name) {
      for (const std::string& input : InputsOf(name))
        readers.emplace(FoldName(input), FoldName(name));
    };
    for (const Asset& asset : manifest_.assets) add(asset.name);
    for (const auto& [key, object] : existing_) add(key);
    for (std::vector<std::string> open(governed_.begin(), governed_.end()); !open.empty();) {
      const auto [first, last] = readers.equal_range(open.back());
      open.pop_back();
      for (auto reader = first; reader != last; ++reader) {
        if (below_.insert(reader->second).second) open.push_back(reader->second);
      }
    }
  }

  bool IsDrafted(const Asset& asset) const {
    return !IsView(asset) && below_.contains(FoldName(asset.name));
  }

  Object Planned(const Asset& asset) const {
    return {.name = asset.name,
            .provenance = IsDrafted(asset) ? "planned-" + FoldName(asset.name) : ""};
  }

  std::vector<iceberg::Field> ColumnsOf(const std::string& name) const {
    const Asset* asset = manifest_.Find(name);
    if (asset != nullptr && !asset->inferred.result.empty())
      return query::NumberedFields(asset->inferred.result);
    const auto found = existing_.find(FoldName(name));
    if (found == existing_.end() || found->second->kind != catalog::ObjectKind::kTable) return {};
    return iceberg::WithRenames(catalog::LoadColumns(call_.store, *found->second).fields,
                                found->second->renames.columns);
  }

  std::string SqlOf(const Asset& asset) const {
    return engine::ViewSql(candidate_.tree.ReadText(asset.path).substr(asset.SqlOffset()),
                           manifest_.Definitions(asset.whole_names), call_.engine, call_.cancel);
  }

  bool NamesView(const std::string& name) const {
    if (const Asset* asset = manifest_.Find(name)) return IsView(*asset);
    const auto found = existing_.find(FoldName(name));
    return found != existing_.end() && found->second->IsView();
  }

  Object TableNamed(const std::string& name) const {
    if (const Asset* asset = manifest_.Find(name)) return Planned(*asset);
    const auto found = existing_.find(FoldName(name));
    return found != existing_.end() ? *found->second : Object();
  }

  Provenance Traced(const Asset& asset) const {
    const Recipe recipe = query::DraftRecipe(
        call_, SqlOf(asset),
        [&](const std::string& name) -> std::variant<std::string, Recipe::Table> {
          if (!NamesView(name)) {
            Recipe::Table table = Recipe::TableOf(TableNamed(name), ColumnsOf(name));
            const auto found = existing_.find(FoldName(name));
            table.is_source =
                found != existing_.end() && query::IsSourceTable(call_.store, *found->second);
            return table;
          }
          const Asset* view = manifest_.Find(name);
          return view != nullptr ? SqlOf(*view) : existing_.at(FoldName(name))->view_sql;
        });
    Provenance record =
        query::PendingRecord(recipe, query::ResultNames(call_, recipe), ColumnsOf(asset.name));
    query::Trace(call_, record);
    return record;
  }

  // A query that can't be traced before it runs is treated like a Python asset, so it is listed
  // too.
  Provenance Draft(const Asset& asset) const {
    if (asset.IsDuckDbSql()) {
      try {
        if (Provenance record = Traced(asset); record.state == Provenance::State::kTraced)
          return record;
      } catch (const Error& error) {
        if (error.kind == ErrorKind::kCancelled) throw;
        LogDebug(error.message);
      }
    }
    Provenance record;
    record.state = Provenance::State::kComputed;
    std::set<std::string> seen = {FoldName(asset.name)};
    for (std::vector<std::string> open = InputsOf(asset.name); !open.empty();) {
      const std::string name = std::move(open.back());
      open.pop_back();
      if (!seen.insert(FoldName(name)).second) continue;
      if (NamesView(name)) {
        std::ranges::move(InputsOf(name), std::back_inserter(open));
      } else {
        record.inputs.push_back(Recipe::TableOf(TableNamed(name), {}).input);
      }
    }
    return record;
  }

  const Call& call_;
  const deploy::Candidate& candidate_;
  const project::Manifest& manifest_;
  std::vector<catalog::Policy> policies_;  // With the names that a run would leave.
  // The keys of these three are folded names.
  std::map<std::string, const Object*> existing_;
  std::set<std::string> governed_;
  std::set<std::string> below_;
};

}  // namespace

std::vector<PolicyExit> DescribePolicyExits(const catalog::Guard& guard, const std::string& table,
                                            const std::vector<catalog::PolicyExit>& exits) {
  std::vector<PolicyExit> list;
  std::set<Json> seen;
  for (const auto& [policy, input, columns] : exits) {
    PolicyExit exit{table, std::vector(columns.begin(), columns.end()),
                    std::string(KindName(policy.kind))};
    if (guard.SeesObject(input)) {
      exit.input = input;
      exit.input_column = policy.column_name;
    }
    if (seen.insert(EncodeJson(exit)).second) list.push_back(std::move(exit));
  }
  return list;
}

std::vector<PolicyExit> PlannedPolicyExits(const Call& call, const deploy::Candidate& candidate) {
  const auto policies = call.database.Read(
      [&](db::Transaction& tx) { return catalog::ListPolicies(tx, call.environment); });
  if (policies.empty()) return {};
  return ExitPlanner(call, candidate, policies).Run();
}

}  // namespace lakana::api
