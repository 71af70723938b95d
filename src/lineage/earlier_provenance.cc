#include "lineage/earlier_provenance.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "catalog/security/inheritance.h"
#include "catalog/tables/table_files.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/substitution.h"
#include "query/recipe.h"
#include "records/code_store.h"
#include "records/last_build.h"

namespace lakana::lineage {
namespace {

using catalog::Object;
using catalog::Provenance;
using query::Recipe;

void WarnOfUnfollowed(const std::string& what, const Error& error) {
  LogWarning(fmt::format("policies can't follow the data into {} yet: {}", what, error.message));
}

class ProvenanceRecovery {
 public:
  explicit ProvenanceRecovery(const query::Context& context)
      : context_(context), manifests_(context.store) {
    context.database.Read(
        [&](db::Transaction& tx) { objects_ = catalog::ListObjects(tx, context.environment); });
    for (const Object& object : objects_) by_name_[FoldName(object.name)] = &object;
  }

  // Fills in the blank records of this environment's tables, and removes them from `blanks`.
  // Returns whether it recovered them all.
  bool Run(std::map<std::string, std::string>& blanks) {
    bool is_complete = true;
    for (const Object& table : objects_) {
      // A clone shares the record of its source's table, which may be gone.
      const auto blank = std::ranges::find_if(blanks, [&](const auto& entry) {
        return entry.first == table.id || entry.second == table.provenance;
      });
      if (blank == blanks.end()) continue;
      Provenance record;
      try {
        record = Recover(table);
      } catch (const Error& error) {  // One damaged table mustn't hold up the others.
        WarnOfUnfollowed(fmt::format("`{}` in `{}`", table.name, context_.environment.name), error);
        is_complete = false;
        continue;
      }
      record.id = blank->second;
      context_.database.Write([&](db::Transaction& tx) {
        NoteApplied(tx, table, record);
        catalog::UpdateProvenance(tx, record);
      });
      blanks.erase(blank);
    }
    query::TracePending(context_, objects_);
    return is_complete;
  }

 private:
  std::vector<iceberg::Field> ColumnsOf(const Object& table) const {
    if (table.IsArtifact()) return {};
    return catalog::LoadColumns(context_.store, table).fields;
  }

  Provenance Recover(const Object& table) {
    std::optional<records::LastBuild> build;
    std::vector<std::string> inputs;
    context_.database.Read([&](db::Transaction& tx) {
      build = records::FindLastBuild(tx, table);
      for (const db::Row& row : tx.Query("SELECT name FROM lineage JOIN objects ON id = input_id "
                                         "WHERE object_id = ? AND is_current = 1",
                                         {table.id})) {
        inputs.push_back(row[0].Text());
      }
    });
    const project::Manifest* manifest = build ? manifests_.Find(build->manifest_hash) : nullptr;
    const project::Asset* asset = manifest != nullptr ? manifest->Find(build->asset) : nullptr;
    const bool is_sql = asset != nullptr && asset->IsDuckDbSql();
    try {
      Provenance traced = is_sql ? FromCode(table, *manifest, *asset, *build) : Provenance();
      if (is_sql && traced.state == Provenance::State::kTraced) return traced;
    } catch (const Error& error) {
      if (TraitsOf(error.kind).is_transient) throw;
      LogDebug(error.message);
    }
    Provenance record = FromNames(table, std::move(inputs));
    if (asset != nullptr && !is_sql) record.state = Provenance::State::kComputed;
    return record;
  }

  Provenance FromCode(const Object& table, const project::Manifest& manifest,
                      const project::Asset& asset, const records::LastBuild& build) const {
    project::Manifest values{.variables = manifest.variables, .macros = manifest.macros};
    project::OverrideVariables(build.overrides, values.variables);
    const std::string text =
        DecodeSource(records::LoadCode(context_.store, manifest.files.at(asset.path)), asset.path);
    const Recipe recipe = query::DraftRecipe(
        context_,
        engine::ViewSql(asset.QueryIn(text), values.Definitions(), context_.engine,
                        context_.cancel),
        [&](const std::string& name) -> std::variant<std::string, Recipe::Table> {
          const auto found = by_name_.find(FoldName(name));
          if (found == by_name_.end()) throw Error(ErrorKind::kNotFound, name + " is gone");
          if (found->second->IsView()) return found->second->view_sql;
          return Recipe::TableOf(*found->second, ColumnsOf(*found->second));
        });
    Provenance record =
        query::PendingRecord(recipe, query::ResultNames(context_, recipe), ColumnsOf(table));
    query::Trace(context_, record);
    return record;
  }

  // Assumes that each column is a copy of the same-named columns in the tables that were read.
  Provenance FromNames(const Object& table, std::vector<std::string> open) const {
    const std::vector<iceberg::Field> fields = ColumnsOf(table);
    Provenance record;
    record.columns = catalog::NamesOf(fields);
    for (std::set<std::string> seen = {FoldName(table.name)}; !open.empty();) {
      const auto found = by_name_.find(FoldName(open.back()));
      open.pop_back();
      if (found == by_name_.end() || !seen.insert(found->first).second) continue;
      const Object& object = *found->second;
      open.insert(open.end(), object.view_inputs.begin(), object.view_inputs.end());
      if (object.IsView()) continue;
      catalog::ProvenanceInput& input =
          record.inputs.emplace_back(Recipe::TableOf(object, {}).input);
      input.columns = catalog::NamesOf(ColumnsOf(object));
      catalog::ColumnLinks& links = input.scans.emplace_back();
      for (const auto& [id, name] : input.columns) {
        if (const iceberg::Field* same = iceberg::FindField(fields, name)) links[id] = {same->id};
        input.tested.insert(id);
      }
    }
    return record;
  }

  // Records the policies that the table was built under. A commit only says whether there were any,
  // so these are the policies that its principal had by then.
  void NoteApplied(db::Transaction& tx, const Object& table, Provenance& record) const {
    const auto commit = tx.QueryOne(
        "SELECT p.id, p.name, c.committed_at FROM commits c JOIN principals p "
        "ON p.id = c.principal_id WHERE c.object_id = ? AND c.version = ? AND c.policy_hash <> ''",
        {table.id, table.version});
    if (!commit) return;
    for (catalog::ProvenanceInput& input : record.inputs) {
      std::vector<catalog::Policy> own =
          catalog::PoliciesOn(tx, *by_name_.at(FoldName(input.name)));
      std::erase_if(own,
                    [&](const auto& each) { return each.created_at > (*commit)[2].Integer(); });
      input.applied = catalog::AppliedBy(
          catalog::PoliciesAmong(tx, {(*commit)[0].Text(), (*commit)[1].Text()}, std::move(own)));
    }
  }

  const query::Context& context_;
  records::Manifests manifests_;
  std::vector<Object> objects_;
  std::map<std::string, const Object*> by_name_;
};

}  // namespace

void RecordEarlierProvenance(const query::Services& services) {
  std::map<std::string, std::string> blanks;
  std::vector<catalog::Environment> environments;
  services.database.Read([&](db::Transaction& tx) {
    if (catalog::AnyPolicyExists(tx)) blanks = catalog::ListBlankProvenance(tx);
    if (!blanks.empty()) environments = catalog::ListEnvironments(tx);
  });
  const Cancellation never;
  bool is_complete = true;
  for (const catalog::Environment& environment : environments) {
    try {
      const query::Context context = query::OpenContext(services, {}, environment, never);
      is_complete = ProvenanceRecovery(context).Run(blanks) && is_complete;
    } catch (const Error& error) {
      WarnOfUnfollowed(fmt::format("the older tables of `{}`", environment.name), error);
      is_complete = false;
    }
  }
  if (blanks.empty() || !is_complete) return;
  // The records that are still blank belong to deleted tables.
  services.database.Write([&](db::Transaction& tx) {
    for (const auto& [table, id] : catalog::ListBlankProvenance(tx))
      catalog::UpdateProvenance(tx, {.id = id});
  });
}

}  // namespace lakana::lineage
