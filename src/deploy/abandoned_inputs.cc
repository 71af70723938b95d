#include "deploy/abandoned_inputs.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "query/context.h"
#include "records/build_records.h"

namespace lakana::deploy {
namespace {

class AbandonedInputs {
 public:
  AbandonedInputs(db::Transaction& tx, const query::Context& context, Candidate& candidate)
      : tx_(tx),
        guard_(context.Guard(tx)),
        environment_(context.environment),
        candidate_(candidate) {}

  // `path` is the file that names `input`: the asset's, or one of its checks'.
  void Check(project::Asset& asset, const std::string& path, const project::Input& input) {
    std::set<std::string> seen;
    for (std::vector<std::string> open = {input.name}; !open.empty();) {
      const std::string name = std::move(open.back());
      open.pop_back();
      const std::string key = FoldName(name);
      if (candidate_.compilation.manifest.Find(name) != nullptr ||
          candidate_.compilation.manifest.external_tables.contains(key) || !seen.insert(key).second)
        continue;
      const Outside& outside = Look(key);
      if (!outside.is_abandoned) {
        open.insert(open.end(), outside.view_inputs.begin(), outside.view_inputs.end());
        continue;
      }
      Error error(
          ErrorKind::kInvalid, Location{path, input.line},
          fmt::format("`{}`{} is no longer built by {}, so its rows would never change again", name,
                      name == input.name ? "" : fmt::format(", which `{}` reads,", input.name),
                      outside.other_project.empty()
                          ? "this project"
                          : fmt::format("the project `{}`", outside.other_project)),
          fmt::format("if it was renamed, change this reference; to read it as it is, write "
                      "`external: true` in sources/{}.yaml",
                      ReplaceAll(name, ".", "/")));
      error.subject = input.name;
      (outside.other_project.empty() ? asset.problems : candidate_.compilation.warnings)
          .push_back(std::move(error));
    }
  }

 private:
  // A table or a view that isn't among the project's assets.
  struct Outside {
    bool is_abandoned = false;
    std::string other_project;  // Set if it was another project that abandoned it.
    std::vector<std::string> view_inputs;
  };

  const Outside& Look(const std::string& key) {
    const auto [entry, is_new] = outside_.try_emplace(key);
    Outside& outside = entry->second;
    if (!is_new) return outside;
    const auto object = catalog::FindObject(tx_, environment_, key);
    if (!object || !guard_.MayOnObject(access::Right::kReadTable, key)) return outside;
    // PlanRenames has reported the readers of a table that is about to be renamed.
    const auto planned = std::ranges::find(candidate_.existing, object->id, &catalog::Object::id);
    if (planned != candidate_.existing.end() && !planned->renames.from.empty()) return outside;
    outside.view_inputs = object->view_inputs;
    const std::string& project_id = candidate_.deployment.project_id;
    // A table that was deleted and made again by hand has no commit from a run.
    outside.is_abandoned =
        records::FindBuild(tx_, environment_, key) && WasOnceBuilt(*object) &&
        !tx_.QueryOne(
            "SELECT 1 FROM producers WHERE environment_id = ? AND name_key = ? AND project_id <> ?",
            {environment_.id, key, project_id});
    if (!outside.is_abandoned) return outside;
    const auto builder = tx_.QueryOne(
        "SELECT p.id, p.name FROM runs r JOIN tasks t ON t.run_id = r.id AND t.name_key = ? "
        "JOIN deploys d ON d.id = r.deploy_id JOIN projects p ON p.id = d.project_id "
        "WHERE t.state = 'succeeded' AND t.only_checks = 0 "
        "ORDER BY CASE WHEN r.environment_id = ? THEN 0 ELSE 1 END, r.started_at DESC LIMIT 1",
        {key, environment_.id});
    if (builder && (*builder)[0].Text() != project_id) outside.other_project = (*builder)[1].Text();
    return outside;
  }

  // A table that was renamed by hand since doesn't count.
  bool WasOnceBuilt(const catalog::Object& object) {
    const auto last = tx_.QueryOne(
        "SELECT name FROM commits WHERE object_id = ? AND code_hash <> '' "
        "ORDER BY version DESC LIMIT 1",
        {object.id});
    return last && FoldName((*last)[0].Text()) == FoldName(object.name);
  }

  db::Transaction& tx_;
  const catalog::Guard guard_;
  const catalog::Environment& environment_;
  Candidate& candidate_;
  std::map<std::string, Outside> outside_;
};

}  // namespace

void RefuseAbandonedInputs(db::Transaction& tx, const query::Context& context,
                           Candidate& candidate) {
  AbandonedInputs abandoned(tx, context, candidate);
  project::Manifest& manifest = candidate.compilation.manifest;
  for (std::vector<project::Asset>* assets : {&manifest.assets, &manifest.checked_inputs}) {
    for (project::Asset& asset : *assets) {
      for (const project::Input& input : asset.inputs) abandoned.Check(asset, asset.path, input);
      for (const project::Check& check : asset.checks) {
        for (const project::Input& input : check.inputs) abandoned.Check(asset, check.path, input);
      }
    }
  }
}

}  // namespace lakana::deploy
