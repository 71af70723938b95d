#include "deploy/pending_renames.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "records/renames.h"

namespace lakana::deploy {
namespace {

bool IsBuiltAfter(const project::Manifest& manifest, const project::Asset& asset,
                  const project::Asset& other) {
  std::set<const project::Asset*> seen;
  for (std::vector<const project::Asset*> open = {&asset}; !open.empty();) {
    const project::Asset& next = *open.back();
    open.pop_back();
    for (const std::string& name : next.parents) {
      const project::Asset* parent = manifest.Find(name);
      if (parent != nullptr && seen.insert(parent).second) open.push_back(parent);
    }
  }
  return seen.contains(&other);
}

// `reuser` has the name whose table `taker` takes over.
void OrderAfter(const project::Manifest& manifest, project::Asset& reuser,
                const project::Asset& taker) {
  if (IsBuiltAfter(manifest, taker, reuser)) {
    reuser.problems.emplace_back(
        ErrorKind::kConflict, Location{reuser.path},
        fmt::format("`{}` has yet to take over the table `{}`, so it can't be built from a new one",
                    taker.name, reuser.name),
        "first run the rename without this asset, or give this asset another name");
  } else if (!IsBuiltAfter(manifest, reuser, taker)) {
    reuser.parents.insert(std::ranges::upper_bound(reuser.parents, taker.name), taker.name);
  }
}

void RefuseReadsOf(project::Manifest& manifest, const std::string& from, const std::string& to) {
  for (auto* assets : {&manifest.assets, &manifest.checked_inputs}) {
    for (project::Asset& asset : *assets) {
      const auto check = [&](const std::string& path, const project::Input& input) {
        if (FoldName(input.name) != FoldName(from)) return;
        asset.problems.emplace_back(ErrorKind::kInvalid, Location{path, input.line},
                                    fmt::format("`{}` is renamed to `{}`", input.name, to),
                                    "change this reference");
        asset.problems.back().subject = input.name;
      };
      for (const project::Input& input : asset.inputs) check(asset.path, input);
      for (const project::Check& each : asset.checks) {
        for (const project::Input& input : each.inputs) check(each.path, input);
      }
      if (asset.only_checked) check(asset.path, {asset.name});
    }
  }
}

void PlanTableRenames(db::Transaction& tx, const query::Context& context, Candidate& candidate) {
  project::Manifest& manifest = candidate.compilation.manifest;
  const records::RenameFinder renames(tx, context.environment, manifest);
  for (project::Asset& asset : manifest.assets) {
    const std::optional<catalog::Object> former = renames.FormerTable(asset);
    if (!former) continue;
    // If the caller can't read the table, the asset's task decides.
    const auto table = std::ranges::find(candidate.existing, former->id, &catalog::Object::id);
    if (table == candidate.existing.end()) continue;
    try {
      renames.RefuseConflict(asset, *former, candidate.deployment.project_id);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kConflict) throw;
      asset.problems.push_back(error);
      continue;
    }
    table->renames.from = std::exchange(table->name, asset.name);
    if (const auto reuser = manifest.IndexOf(former->name)) {
      OrderAfter(manifest, manifest.assets[*reuser], asset);
    } else {
      RefuseReadsOf(manifest, former->name, asset.name);
    }
  }
}

void PlanColumnRenames(const query::Context& context, const project::Asset& asset,
                       catalog::Object& table, std::vector<Error>& warnings) {
  const std::optional<records::BuildRecord> last = context.database.Read([&](db::Transaction& tx) {
    return records::FindBuild(tx, context.environment, table.PublishedName());
  });
  try {
    table.renames.columns = records::FindColumnRenames(
        asset, catalog::LoadColumns(context.store, table).fields, last, false);
  } catch (const Error& error) {
    // A full refresh gets past a conflict, and the asset's task reports any damage.
    context.cancel.Check();
    error.kind == ErrorKind::kConflict ? warnings.push_back(error) : LogDebug(error.message);
  }
}

}  // namespace

void PlanRenames(const query::Context& context, Candidate& candidate) {
  project::Manifest& manifest = candidate.compilation.manifest;
  const auto declares_any = [](const project::Asset& asset) {
    return !asset.renamed_from.empty() || !asset.renamed_columns.empty();
  };
  if (std::ranges::none_of(manifest.assets, declares_any)) return;
  context.database.Read([&](db::Transaction& tx) { PlanTableRenames(tx, context, candidate); });
  for (catalog::Object& table : candidate.existing) {
    const auto index = manifest.IndexOf(table.name);
    if (!index || table.kind != catalog::ObjectKind::kTable) continue;
    const project::Asset& asset = manifest.assets[*index];
    if (!asset.renamed_columns.empty())
      PlanColumnRenames(context, asset, table, candidate.compilation.warnings);
  }
}

bool HasPendingRenames(const Candidate& candidate) {
  return std::ranges::any_of(candidate.existing, &catalog::Renames::Any, &catalog::Object::renames);
}

void AssumeRenames(const Candidate& candidate, project::InferredSchemas& schemas) {
  for (const catalog::Object& table : candidate.existing)
    schemas.RenameColumns(table.name, table.renames.columns);
}

}  // namespace lakana::deploy
