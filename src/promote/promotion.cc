#include "promote/promotion.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/principals.h"
#include "base/formats/shell_word.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/clones.h"
#include "catalog/former_names.h"
#include "catalog/rename.h"
#include "catalog/retry.h"
#include "catalog/security/policies.h"
#include "catalog/security/renamed_policies.h"
#include "deploy/cloned_deployments.h"
#include "project/read/config.h"
#include "promote/promoted_renames.h"
#include "promote/promotion_effects.h"
#include "promote/promotion_vetting.h"
#include "records/build_records.h"
#include "records/code_store.h"
#include "records/producers.h"
#include "records/renames.h"
#include "records/run_records.h"
#include "tasks/accumulation.h"
#include "tasks/freshness.h"
#include "write/renames.h"
#include "write/transfer.h"

namespace lakana::promote {
namespace {

using access::Right;
using catalog::Contents;
using catalog::Object;
using Objects = std::map<std::string, Object>;  // By folded name.

Objects ObjectsOf(db::Transaction& tx, const catalog::Environment& environment) {
  Objects objects;
  for (const Object& object : catalog::ListObjects(tx, environment))
    objects.emplace(FoldName(object.name), object);
  return objects;
}

bool SamePolicy(const catalog::Policy& a, const catalog::Policy& b) {
  return a.kind == b.kind && a.subject_id == b.subject_id && a.column_name == b.column_name &&
         a.text == b.text;
}

class Promoter {
 public:
  Promoter(const query::Context& target, const catalog::Environment& clone)
      : target_(target), clone_(target) {
    clone_.environment = clone;
  }

  Promotion Run(bool may_remove) {
    target_.database.Read([&](db::Transaction& tx) { Survey(tx); });
    for (const deploy::DeploymentPair& pair : deployments_) ReadProject(pair);
    target_.database.Read([&](db::Transaction& tx) {
      Check(tx);
      Vet(tx);
    });
    NoteDiscardedRows();
    if ((!dropped_.empty() || !displaced_.empty() || !result_.discarded.empty()) && !may_remove)
      return result_;
    for (const std::string& key : written_) Stage(key);
    std::set<std::string> changed = written_;
    changed.insert(dropped_.begin(), dropped_.end());
    for (const auto& [object, name] : renamed_) changed.insert(FoldName(object.name));
    const std::vector<std::string> readers = FindWorkingViews(target_, in_target_, changed);
    target_.database.Write([&](db::Transaction& tx) {
      Check(tx);
      Apply(tx);
    });
    result_.published = true;
    std::ranges::move(WarnOfBrokenViews(target_, readers), std::back_inserter(result_.warnings));
    return result_;
  }

 private:
  struct Project {
    const deploy::DeploymentPair* pair;
    project::Manifest before;
    project::Manifest after;
    bool switches = false;
  };

  const std::string& From() const { return clone_.environment.name; }
  const std::string& To() const { return target_.environment.name; }

  Error MovedOn(const std::string& what) const {
    return {
        ErrorKind::kConflict,
        fmt::format("`{}` has moved on since `{}` was cloned or last promoted: {}", To(), From(),
                    what),
        fmt::format("nothing was promoted; clone `{}` again, and run `lakana run --stale` there",
                    To())};
  }

  void CheckRights(db::Transaction& tx) const {
    catalog::RequireReadAll(tx, clone_.caller, clone_.environment);
    const catalog::Guard guard = target_.Guard(tx);
    guard.RequireOnEnvironment(Right::kDeploy);
    if (catalog::IsProtected(tx, target_.environment))
      guard.RequireOnEnvironment(Right::kManageEnvironment);
    if (catalog::SourceIdOf(tx, clone_.environment) == target_.environment.id) return;
    throw Error(ErrorKind::kConflict, fmt::format("`{}` is not a clone of `{}`", From(), To()),
                fmt::format("make one with `lakana env create NAME --from {}`", ShellWord(To())));
  }

  void Survey(db::Transaction& tx) {
    CheckRights(tx);
    in_clone_ = ObjectsOf(tx, clone_.environment);
    in_target_ = ObjectsOf(tx, target_.environment);
    clone_contents_ = catalog::ContentsOf(tx, clone_.environment);
    target_contents_ = surveyed_contents_ = catalog::ContentsOf(tx, target_.environment);
    base_ = catalog::BaseOf(tx, clone_.environment);
    deployments_ = deploy::PairDeployments(tx, clone_, target_);
    clone_ancestry_ = catalog::AncestryOf(tx, clone_.environment);
    target_ancestry_ = catalog::AncestryOf(tx, target_.environment);
    for (const TableRename& rename : FindTableRenames(tx, clone_.environment)) AssumeRename(rename);
    Contents all = base_;
    all.insert(clone_contents_.begin(), clone_contents_.end());
    for (const auto& [key, ignored] : all) {
      const std::string content = ValueOrEmpty(clone_contents_, key);
      if (content != ValueOrEmpty(base_, key) && content != ValueOrEmpty(target_contents_, key))
        Note(key);
    }
    RefuseMovedObjects(tx);
  }

  // Gives an object its new name in the base and in the target, so that the comparison that follows
  // finds only what else has changed.
  void AssumeRename(const TableRename& rename) {
    const auto& [from, to] = rename;
    const std::string& name = in_clone_.at(to).name;
    const auto move = [&](auto& by_name) {
      by_name.insert_or_assign(to, std::move(by_name.at(from)));
      by_name.erase(from);
    };
    if (in_target_.contains(from)) {
      if (in_target_.contains(to)) {  // The clone has deleted that one, unless it is new.
        if (target_contents_.at(to) != ValueOrEmpty(base_, to))
          throw MovedOn(fmt::format("`{}` changed there", name));
        const Object& other = displaced_.emplace_back(in_target_.at(to));
        result_.objects.push_back({other.name, other.kind, "removed"});
      }
      const Object& old = renamed_.emplace_back(in_target_.at(from), name).first;
      result_.objects.push_back({name, old.kind, "renamed", old.name});
      move(in_target_);
      move(target_contents_);
      in_target_.at(to).name = name;
      ++in_target_.at(to).version;  // The rename is a version of its own.
    }
    move(base_);
  }

  // Returns the name that an object of the target has until the promotion is applied.
  std::string NameInTarget(const Object& object) const {
    const auto found =
        std::ranges::find(renamed_, object.id, [](const auto& each) { return each.first.id; });
    return found != renamed_.end() ? found->first.name : object.name;
  }

  void Note(const std::string& key) {
    const auto own = in_clone_.find(key);
    const auto other = in_target_.find(key);
    bool exists = other != in_target_.end();
    if (exists &&
        (own == in_clone_.end() || own->second.IsArtifact() != other->second.IsArtifact())) {
      dropped_.insert(key);
      result_.objects.push_back({other->second.name, other->second.kind, "removed"});
      exists = false;
    }
    if (own == in_clone_.end()) return;
    written_.insert(key);
    result_.objects.push_back({own->second.name, own->second.kind, exists ? "changed" : "added"});
  }

  // Throws if the target has changed an object that would be overwritten, or an input of the
  // promoted tables.
  void RefuseMovedObjects(db::Transaction& tx) const {
    constexpr size_t kMostNames = 10;
    std::set<std::string> keys = dropped_;
    for (const std::string& key : written_) {
      keys.insert(key);
      for (const auto& [input, policies] : tasks::RecordedInputs(tx, clone_.environment, key))
        keys.insert(input);
    }
    std::vector<std::string> moved;
    for (const std::string& key : keys) {
      const std::string content = ValueOrEmpty(target_contents_, key);
      if (content == ValueOrEmpty(base_, key) || content == ValueOrEmpty(clone_contents_, key))
        continue;
      moved.push_back("`" + (in_clone_.contains(key) ? in_clone_.at(key).name : key) + "`");
    }
    if (moved.empty()) return;
    const size_t more = moved.size() - std::min(moved.size(), kMostNames);
    moved.resize(moved.size() - more);
    throw MovedOn(fmt::format("{}{} changed there", Join(moved, ", "),
                              more > 0 ? fmt::format(" and {} more", more) : ""));
  }

  void ReadProject(const deploy::DeploymentPair& pair) {
    const auto manifest_of = [&](const records::Deployment& deployment) {
      return deployment.current
                 ? records::LoadManifest(target_.store, deployment.current->manifest_hash)
                 : project::Manifest();
    };
    Project& project = projects_.emplace_back(Project{&pair});
    project.before = manifest_of(pair.in_target);
    project.after = manifest_of(pair.in_clone);
    project.switches = pair.clone_moved && project.before.files != project.after.files;
    if (project.switches && pair.target_moved)
      throw MovedOn(fmt::format("`{}` has another deploy there", pair.in_target.project));
    if (!pair.clone_moved || !pair.in_clone.current) return;
    const std::string config =
        records::LoadCode(target_.store, project.after.files.at(project::kConfigFile));
    const std::string section = project::FindSection(config, clone_ancestry_);
    if (FoldName(section) == FoldName(project::FindSection(config, target_ancestry_))) return;
    throw Error(ErrorKind::kConflict,
                fmt::format("`{}` has settings of its own, under `environments.{}` in lakana.yaml, "
                            "which would reach `{}`",
                            From(), section, To()),
                "promote a clone whose name isn't under `environments`: it takes its source's");
  }

  void Check(db::Transaction& tx) const {
    CheckRights(tx);
    for (const query::Context* side : {&target_, &clone_}) {
      const auto active = records::FindActiveRun(tx, side->environment);
      if (!active) continue;
      const std::string id = active->id.substr(0, 8);
      throw Error(ErrorKind::kConflict,
                  fmt::format("run {} is still active in `{}`", id, side->environment.name),
                  fmt::format("wait for it, or stop it with `lakana runs cancel {} --env {}`", id,
                              ShellWord(side->environment.name)));
    }
    const auto versions = [](const deploy::DeploymentPair& pair) {
      return std::pair(pair.in_clone.version, pair.in_target.version);
    };
    // Maintenance keeps a table's content id, but releases the files that the target would share.
    const Objects sources = ObjectsOf(tx, clone_.environment);
    const auto was_rewritten = [&](const std::string& key) {
      return sources.at(key).metadata_key != in_clone_.at(key).metadata_key;
    };
    if (catalog::ContentsOf(tx, clone_.environment) != clone_contents_ ||
        std::ranges::any_of(written_, was_rewritten) ||
        !std::ranges::equal(deploy::PairDeployments(tx, clone_, target_), deployments_, {},
                            versions, versions) ||
        catalog::ContentsOf(tx, target_.environment) != surveyed_contents_) {
      throw Error(ErrorKind::kCommitConflict,
                  "another writer came in between; nothing was promoted", "try again");
    }
    for (const std::string& key : written_) CheckPolicies(tx, key);
  }

  void Vet(db::Transaction& tx) {
    for (const Project& project : projects_) {
      const PromotedProject promoted{project.before,
                                     project.switches ? project.after : project.before,
                                     project.pair->in_target.run_as};
      std::ranges::move(VetPromotion(tx, clone_, target_, promoted, written_),
                        std::back_inserter(result_.warnings));
      if (project.switches) WarnOfSchedules(project);
    }
  }

  void NoteDiscardedRows() {
    records::Manifests manifests(target_.store);
    for (const Project& project : projects_) {
      for (const project::Asset& asset : project.after.assets) {
        const std::string key = FoldName(asset.name);
        if (!written_.contains(key) || !in_target_.contains(key)) continue;
        const std::optional<records::BuildRecord> build =
            target_.database.Read([&](db::Transaction& tx) {
              return records::FindBuild(tx, target_.environment, NameInTarget(in_target_.at(key)));
            });
        if (tasks::DiscardsAccumulatedRows(target_, asset, in_target_.at(key), build, manifests))
          result_.discarded.push_back(asset.name);
      }
    }
  }

  // Warns of new and changed schedules. The clone's jobs were dormant, so nobody has seen them
  // fire.
  void WarnOfSchedules(const Project& project) {
    for (const project::Job& job : project.after.jobs) {
      const auto is_same = [&](const project::Job& old) {
        return old.name == job.name && old.cron == job.cron && old.timezone == job.timezone;
      };
      if (job.cron.empty() || std::ranges::any_of(project.before.jobs, is_same)) continue;
      result_.warnings.push_back(fmt::format("the job `{}` now has the schedule `{}` ({}) in `{}`",
                                             job.name, job.cron, job.timezone, To()));
    }
  }

  // Neither the caller's policies in the clone, nor the run principal's in the target, may be
  // escaped by way of a promotion.
  void CheckPolicies(db::Transaction& tx, const std::string& key) const {
    const auto hash_in_target = [&](const access::Caller& caller,
                                    const std::string& name) -> std::string {
      const Objects& objects = in_target_.contains(name) ? in_target_ : in_clone_;
      if (!objects.contains(name)) return "";
      Object promoted = objects.at(name);
      if (written_.contains(name)) promoted.provenance = in_clone_.at(name).provenance;
      return catalog::PoliciesFor(tx, caller, promoted).Hash();
    };
    const Object& object = in_clone_.at(key);
    const std::string own = catalog::PoliciesFor(tx, clone_.caller, object).Hash();
    if (!own.empty() && own != hash_in_target(clone_.caller, key)) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("`{}` is under a policy on `{}` in `{}` that `{}` doesn't have",
                              clone_.caller.name, object.name, From(), To()),
                  "ask someone who has no policy on that table to promote it");
    }
    for (const Project& project : projects_) {
      const std::string& run_as = project.pair->in_target.run_as;
      if (run_as.empty() || object.IsView() || project.after.Find(key) == nullptr) continue;
      const access::Principal bound = access::GetPrincipal(tx, target_.caller, run_as);
      for (const auto& [input, policies] : tasks::RecordedInputs(tx, clone_.environment, key)) {
        if (hash_in_target({bound.id, bound.name}, input) == policies) continue;
        throw Error(
            ErrorKind::kConflict,
            fmt::format("`{}` was built under other policies on `{}` than those of `{}`, which "
                        "builds it in `{}`",
                        object.name, input, run_as, To()),
            fmt::format("bind it with `lakana deployments set-run-as --env {} --principal {}`, and "
                        "run `lakana run --stale` there",
                        ShellWord(From()), ShellWord(run_as)));
      }
    }
  }

  void Stage(const std::string& key) {
    target_.cancel.Check();
    const Object& source = in_clone_.at(key);
    Object target{.id = NewId(), .next_collection = source.next_collection};
    if (in_target_.contains(key) && !dropped_.contains(key)) target = in_target_.at(key);
    target = write::StageColumnRenames(target_, target, FindColumnRenames(clone_, source, target));
    write::StagedWrite write = write::StageTransfer(target_, source, target);
    for (const std::string& warning : write.warnings)
      result_.warnings.push_back(source.name + ": " + warning);
    if (target.Exists())
      masks_[key] = MasksOfNewColumns(target_, source, target, write.update.fields);
    write.change.value().content_id = clone_contents_.at(key);
    staged_.emplace(key, std::move(*write.change));
  }

  // Maps the id of each object in the clone to its counterpart in the target. The version is 0
  // where their contents differ.
  std::map<std::string, catalog::InputVersion> Counterparts() const {
    std::map<std::string, catalog::InputVersion> counterparts;
    for (const auto& [key, object] : in_clone_) {
      if (const auto staged = staged_.find(key); staged != staged_.end()) {
        counterparts[object.id] = {staged->second.object.id, staged->second.object.version + 1};
      } else if (const auto other = in_target_.find(key); other != in_target_.end()) {
        const bool same = target_contents_.at(key) == clone_contents_.at(key);
        counterparts[object.id] = {other->second.id, same ? other->second.version : 0};
      }
    }
    return counterparts;
  }

  // Publishes each staged object with the run, the code and the inputs that made it in the clone.
  void PublishObjects(db::Transaction& tx) {
    const auto counterparts = Counterparts();
    for (auto& [key, change] : staged_) {
      const Object& source = in_clone_.at(key);
      std::map<std::string, bool> beneath_view;
      const db::Row commit =
          tx.Query(
                "SELECT run_id, code_hash, inputs FROM commits WHERE object_id = ? AND version = ?",
                {source.id, source.version})
              .at(0);
      const Json inputs = ParseJson(commit[2].Text(), "a commit's inputs");
      for (const auto& input : inputs.items()) beneath_view[input.key()] = true;
      for (const db::Row& row :
           tx.Query("SELECT input_id FROM lineage WHERE object_id = ? AND is_current = 1",
                    {source.id})) {
        beneath_view[row[0].Text()] = false;
      }
      for (const auto& [id, beneath] : beneath_view) {
        if (!counterparts.contains(id)) continue;
        change.inputs.emplace_back(counterparts.at(id)).beneath_view = beneath;
      }
      change.code_hash = commit[1].Text();
      catalog::Publish(tx, target_.caller, target_.environment,
                       {.objects = {change}, .run_id = commit[0].Text()});
      if (!change.object.Exists())
        catalog::CopyDescriptionsAndPolicies(tx, source, change.object.id);
      for (const catalog::Policy& mask : masks_[key]) AddMask(tx, mask, source.name);
      WarnOfPoliciesLeft(tx, source, change.object);
    }
  }

  void AddMask(db::Transaction& tx, const catalog::Policy& mask, const std::string& table) const {
    catalog::InsertPolicy(tx, mask);
    access::Audit(tx, target_.caller, "column_mask.create", To(), table,
                  {{"id", mask.id},
                   {mask.for_group ? "group" : "principal", mask.subject_name},
                   {"column", mask.column_name},
                   {"from", From()}});
  }

  void WarnOfPoliciesLeft(db::Transaction& tx, const Object& source, const Object& target) {
    const std::vector<catalog::Policy> kept = catalog::PoliciesOn(tx, target);
    for (const catalog::Policy& policy : catalog::PoliciesOn(tx, source)) {
      if (std::ranges::any_of(kept, [&](const auto& other) { return SamePolicy(policy, other); }))
        continue;
      result_.warnings.push_back(
          fmt::format("{}: `{}` keeps its own policies, which lack the {}{} for `{}`", source.name,
                      To(), catalog::KindName(policy.kind),
                      policy.column_name.empty() ? "" : " on `" + policy.column_name + "`",
                      policy.subject_name));
    }
  }

  // Whether the clone built `key` from an input that the target has changed since.
  bool ReadWhatMoved(db::Transaction& tx, const std::string& key, const Contents& now) const {
    return std::ranges::any_of(
        tasks::RecordedInputs(tx, clone_.environment, key), [&](const auto& input) {
          return ValueOrEmpty(now, input.first) != ValueOrEmpty(clone_contents_, input.first);
        });
  }

  // Copies build records to the target wherever it has the same content, whether or not that was
  // just written. The target keeps its own record if it reached that content from newer inputs, as
  // a view can.
  void CarryBuilds(db::Transaction& tx) const {
    for (const std::string& key : written_) records::DeleteBuilds(tx, target_.environment, key);
    const Contents now = catalog::ContentsOf(tx, target_.environment);
    const bool is_alike = now == clone_contents_;
    for (const auto& [key, content] : clone_contents_) {
      if (content != ValueOrEmpty(now, key)) continue;
      const bool replaces = is_alike || !ReadWhatMoved(tx, key, now);
      // A table that was written by hand since its last build needs that build's record too.
      const auto last =
          written_.contains(key) ? records::FindBuild(tx, clone_.environment, key) : std::nullopt;
      records::CopyBuild(tx, clone_.environment, target_.environment, key,
                         last ? last->content_id : content, replaces);
    }
  }

  void Apply(db::Transaction& tx) {
    const catalog::Environment& environment = target_.environment;
    // A manager may promote into a protected environment. Protection is lifted only inside this
    // transaction, so nobody else sees it lifted.
    const bool is_protected = catalog::IsProtected(tx, environment);
    catalog::SetProtected(tx, environment, false);
    for (const std::string& key : dropped_)
      catalog::DropObject(tx, target_.caller, environment, in_target_.at(key));
    for (const Object& object : displaced_)
      catalog::DropObject(tx, target_.caller, environment, object);
    for (const auto& [object, name] : renamed_) {
      catalog::RequireToRename(tx, target_.caller, environment, object.name, name);
      catalog::RenameObject(tx, target_.caller, environment, object, name);
      records::MoveRecords(tx, environment, object.name, name);
    }
    PublishObjects(tx);
    // The promoted tables may know their inputs by names that only the clone's tables had.
    catalog::CopyFormerNames(tx, clone_.environment, environment);
    records::CopySettledRenames(tx, clone_.environment, environment);
    catalog::SetProtected(tx, environment, is_protected);
    // Release all claims first, since an asset may have moved from one project to another.
    for (const Project& project : projects_) {
      if (project.switches)
        records::ClaimAssets(tx, environment, project.pair->in_target.project_id, {});
    }
    for (const Project& project : projects_) {
      const deploy::DeploymentPair& pair = *project.pair;
      if (project.switches) {
        result_.projects.push_back(
            {pair.in_clone.project, deploy::AdoptDeploy(tx, target_, pair.in_target, project.before,
                                                        pair.in_clone.current, project.after)});
      }
      if (pair.clone_moved)
        deploy::SaveDeploymentBase(tx, environment, clone_.environment, pair.in_clone.project_id);
    }
    // A table that was renamed by hand may leave its asset behind.
    for (const auto& [object, name] : renamed_) {
      if (!catalog::FindObject(tx, environment, object.name) &&
          !records::ProducerOf(tx, environment, object.name).empty())
        catalog::LeavePoliciesAt(tx, environment, object, object.name);
    }
    CarryBuilds(tx);
    catalog::SaveBase(tx, clone_.environment);
    access::Audit(tx, target_.caller, "environment.promote", To(), To(),
                  {{"from", From()},
                   {"written", written_.size()},
                   {"dropped", dropped_.size() + displaced_.size()},
                   {"deploys", result_.projects.size()}});
  }

  const query::Context& target_;
  query::Context clone_;  // A clone shares its source's store.

  // These are all read in one transaction.
  Objects in_clone_;
  Objects in_target_;
  Contents clone_contents_;
  Contents surveyed_contents_;  // The target's, before any rename is assumed.
  Contents target_contents_;
  Contents base_;
  std::vector<deploy::DeploymentPair> deployments_;
  std::vector<std::string> clone_ancestry_;
  std::vector<std::string> target_ancestry_;

  std::set<std::string> written_;
  std::set<std::string> dropped_;
  // The target's objects that the clone has renamed, each with its new name.
  std::vector<std::pair<Object, std::string>> renamed_;
  // The target's objects that must be dropped first, because one of `renamed_` takes their name.
  std::vector<Object> displaced_;
  std::vector<Project> projects_;
  std::map<std::string, catalog::ObjectChange> staged_;
  // The masks on each staged table's new columns.
  std::map<std::string, std::vector<catalog::Policy>> masks_;
  Promotion result_;
};

}  // namespace

Promotion Promote(const query::Context& target, const catalog::Environment& clone,
                  bool may_remove) {
  return catalog::RetryOnConflict([&](bool) { return Promoter(target, clone).Run(may_remove); });
}

}  // namespace lakana::promote
