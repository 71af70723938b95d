#include "tasks/freshness.h"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/security/policies.h"
#include "catalog/staging.h"
#include "engine/sql/fingerprint.h"
#include "project/keys/key.h"
#include "project/manifest/graph.h"
#include "query/context.h"
#include "records/renames.h"
#include "tasks/accumulation.h"
#include "tasks/source_build.h"

namespace lakana::tasks {
namespace {

using project::Asset;
using project::Manifest;

constexpr std::string_view kInput = "input:";
constexpr std::string_view kPolicies = "policies:";
constexpr const char* kFiles = "files";
// Marks a build that took only a period's rows from the inputs that it records.
constexpr const char* kBackfill = "backfill";
// The hash of a Python asset's file, where nothing else describes its code.
constexpr const char* kPythonFile = "file";

std::string ChecksHash(const Asset& asset) {
  std::set<std::string> checks;
  for (const project::Check& check : asset.checks) {
    checks.insert(DumpJson(
        Json::array({check.name, check.blocks, check.code_hash, check.columns, check.values,
                     check.inputs.empty() ? "" : check.inputs.front().name})));
  }
  return checks.empty() ? "" : Sha256(Join({checks.begin(), checks.end()}, ""));
}

// The variables that the asset and its checks use.
std::set<std::string> VariablesOf(const Asset& asset) {
  std::set<std::string> names(asset.variables.begin(), asset.variables.end());
  for (const project::Check& check : asset.checks)
    names.insert(check.variables.begin(), check.variables.end());
  return names;
}

std::set<std::string> MacrosOf(const Asset& asset) {
  std::set<std::string> names(asset.macros.begin(), asset.macros.end());
  for (const project::Check& check : asset.checks)
    names.insert(check.macros.begin(), check.macros.end());
  return names;
}

// The asset's inputs. A Python incremental also reads its own table, for the highest key.
std::vector<std::string> InputsOf(const Asset& asset) {
  std::vector<std::string> names;
  names.reserve(asset.inputs.size());
  for (const project::Input& input : asset.inputs) names.push_back(input.name);
  if (asset.Is<project::PythonAsset>() && asset.Is<project::Incremental>()) {
    names.push_back(asset.name);
  }
  return names;
}

// Judges assets' freshness within one transaction, and caches what it looks up.
class Judge {
 public:
  Judge(db::Transaction& tx, const query::Context& context, const records::RunRecord& run,
        const Manifest& manifest)
      : tx_(tx),
        environment_(context.environment),
        principal_{run.run_as_id, run.run_as},
        staged_{run.atomic ? run.id : ""},
        full_refresh_(run.full_refresh),
        manifest_(manifest) {}

  struct State {
    std::string content_id;  // Empty if there is no such object.
    std::string policies;
    std::string volatile_call;  // What makes a view's SQL volatile, if anything does.
    std::vector<std::string> view_inputs;
  };

  const State& StateOf(const std::string& key) {
    const auto [found, is_new] = states_.try_emplace(key);
    if (is_new) found->second = Load(key);
    return found->second;
  }

  // Maps the folded name of everything that the asset and its checks read, also through views, to
  // the direct input that leads to it.
  std::map<std::string, std::string> Reach(const Asset& asset) {
    std::map<std::string, std::string> reach;
    std::vector<std::string> open;
    const auto add = [&](const std::string& name, const std::string& input) {
      if (const auto [entry, is_new] = reach.emplace(FoldName(name), input); is_new)
        open.push_back(entry->first);
    };
    const auto go_beneath = [&] {
      while (!open.empty()) {
        const std::string key = std::move(open.back());
        open.pop_back();
        for (const std::string& name : StateOf(key).view_inputs) add(name, reach.at(key));
      }
    };
    for (const std::string& name : InputsOf(asset)) add(name, name);
    go_beneath();
    // The checks read the asset's own table after the build, so it doesn't count as an input.
    const auto [own, only_checked] = reach.emplace(FoldName(asset.name), asset.name);
    for (const project::Check& check : asset.checks) {
      for (const project::Input& input : check.inputs) add(input.name, input.name);
    }
    go_beneath();
    if (only_checked) reach.erase(own);
    return reach;
  }

  records::Facts InputFacts(const Asset& asset) {
    records::Facts facts;
    for (const auto& [key, input] : Reach(asset)) {
      const State& state = StateOf(key);
      facts[std::string(kInput) + key] = state.content_id;
      if (!state.policies.empty()) facts[std::string(kPolicies) + key] = state.policies;
    }
    return facts;
  }

  records::Facts OwnFacts(const Asset& asset) {
    records::Facts facts = {{"configuration", project::ConfigurationHash(asset)}};
    if (!asset.checks.empty()) facts["checks"] = ChecksHash(asset);
    facts["code"] = asset.Is<project::Seed>() ? manifest_.files.at(asset.path) : asset.code_hash;
    if (asset.IsImpure()) facts[kPythonFile] = manifest_.files.at(asset.path);
    for (const std::string& name : VariablesOf(asset))
      facts["variable:" + name] = Sha256(manifest_.variables.at(name).Literal());
    for (const std::string& name : MacrosOf(asset)) facts["macro:" + name] = MacroOf(name).hash;
    return facts;
  }

  // Returns why the asset is stale, without looking at a source's files. Sets `listing` to the
  // files that the last build saw.
  std::vector<StaleReason> Reasons(const Asset& asset, std::string& listing) {
    if (!asset.problems.empty()) return {{"problem", "it has a problem"}};
    const std::string& content_id = StateOf(FoldName(asset.name)).content_id;
    const std::optional<records::BuildRecord> build =
        records::FindBuild(tx_, environment_, asset.name);
    if (!renames_) renames_.emplace(tx_, environment_, manifest_, staged_.run_id);
    if (renames_->LosesTable(asset)) return {{"renamed", "another asset takes over its table"}};
    if (!build) return {{"unbuilt", "it was never built"}};
    if (content_id.empty()) return {{"table", "its table is gone"}};
    if (asset.Is<project::DatabaseSource>()) return {{"database", "its database may have changed"}};
    if (asset.IsImpure()) return {{"python", "it is Python, and doesn't say `pure=True`"}};
    listing = ValueOrEmpty(build->facts, kFiles);
    std::vector<StaleReason> reasons = Differences(asset, build->facts);
    if (content_id != build->content_id)
      reasons.push_back({"table", "its table was written since its last success"});
    if (build->facts.contains(kBackfill))
      reasons.push_back({kBackfill, "its last run rebuilt only a period"});
    if (std::string text = VolatileCall(asset); !text.empty())
      reasons.push_back({"volatile", text});
    if (reasons.empty() && full_refresh_ && asset.full_refresh && asset.KeepsRows()) {
      const auto rows = ReadAccumulation(build->facts);
      if (rows && rows->HasOlderRows(CodeOfRows(manifest_, asset)))
        reasons.push_back({"older_code", "it has rows that were built by older code"});
    }
    return reasons;
  }

  // What differs from its last build, apart from its own table and a source's files.
  std::vector<StaleReason> Changes(const Asset& asset, std::string& listing) {
    if (!asset.problems.empty()) return {{"problem", "it has a problem"}};
    const std::optional<records::BuildRecord> build =
        records::FindBuild(tx_, environment_, asset.name);
    if (!build || StateOf(FoldName(asset.name)).content_id.empty())
      return {{"unbuilt", "no run built it"}};
    listing = ValueOrEmpty(build->facts, kFiles);
    return ChangesSince(asset, *build);
  }

  std::vector<StaleReason> Departures(const Asset& asset) {
    const std::optional<records::BuildRecord> build =
        records::FindBuild(tx_, environment_, asset.name);
    if (!build || !asset.problems.empty()) return {{"unbuilt", "no run built it"}};
    std::vector<StaleReason> reasons = ChangesSince(asset, *build);
    std::erase_if(reasons, [](const StaleReason& reason) { return reason.kind == "policy"; });
    if (StateOf(FoldName(asset.name)).content_id != build->content_id)
      reasons.insert(reasons.begin(), {"table", "its table was written since its last success"});
    return reasons;
  }

  std::string VolatileCall(const Asset& asset) {
    if (!asset.volatile_call.empty()) return "it uses " + asset.volatile_call;
    for (const project::Check& check : asset.checks) {
      if (!check.volatile_call.empty())
        return fmt::format("its check {} uses {}", check.name, check.volatile_call);
    }
    for (const std::string& name : MacrosOf(asset)) {
      if (const std::string& what = MacroOf(name).volatile_call; !what.empty())
        return fmt::format("it uses {}, through the macro {}", what, name);
    }
    for (const auto& [key, input] : Reach(asset)) {
      if (const std::string& what = StateOf(key).volatile_call; !what.empty())
        return fmt::format("it uses {}, through the view {}", what, input);
    }
    return "";
  }

 private:
  State Load(const std::string& key) const {
    State state;
    std::optional<catalog::Object> object = catalog::FindStaged(tx_, staged_, key);
    if (object) {
      state.content_id = catalog::NewContentId(*object);
    } else {
      object = catalog::FindObject(tx_, environment_, key);
      if (!object) return state;
      state.content_id = catalog::ContentIdOf(tx_, *object);
    }
    state.policies = catalog::PoliciesFor(tx_, principal_, *object).Hash();
    if (object->IsView())
      state.volatile_call = engine::FingerprintOf(object->view_sql).volatile_call;
    state.view_inputs = object->view_inputs;
    return state;
  }

  const engine::Fingerprint& MacroOf(const std::string& name) {
    const auto [found, is_new] = macros_.try_emplace(name);
    const engine::Macro& macro = manifest_.macros.at(name);
    if (is_new)
      found->second =
          engine::FingerprintOf(macro.text.substr(macro.begin, macro.end - macro.begin));
    return found->second;
  }

  // An asset that reads its own table changes that input itself, which doesn't count here.
  std::vector<StaleReason> ChangesSince(const Asset& asset, records::BuildRecord build) {
    const std::string own = FoldName(asset.name);
    if (const auto input = build.facts.find(std::string(kInput) + own); input != build.facts.end())
      input->second = StateOf(own).content_id;
    return Differences(asset, build.facts);
  }

  // The reasons name only the asset's direct inputs, since the caller may not see a view's inputs.
  std::vector<StaleReason> Differences(const Asset& asset, const records::Facts& then) {
    records::Facts now = OwnFacts(asset);
    now.merge(InputFacts(asset));
    std::vector<StaleReason> reasons;
    const auto add = [&](const char* kind, std::string text) {
      if (std::ranges::count(reasons, text, &StaleReason::message) == 0)
        reasons.push_back({kind, std::move(text)});
    };
    const auto differs = [&](const std::string& key) {
      return ValueOrEmpty(now, key) != ValueOrEmpty(then, key);
    };
    // A variable, macro or input that only the edited code uses needs no reason of its own.
    const bool edited = differs("code") || differs("checks");
    const auto changed = [&](const std::string& key) {
      return differs(key) && (!edited || then.contains(key));
    };
    if (differs("code") || (then.contains(kPythonFile) && differs(kPythonFile)))
      add("code", asset.Is<project::Seed>() ? "its file changed" : "its code changed");
    if (differs("configuration")) add("configuration", "its configuration changed");
    if (differs("checks")) add("checks", "its checks changed");
    for (const auto& entry : asset.renamed_columns) {
      if (!then.contains(records::RenamedColumnFact(entry)))
        add("renamed", "it has a new entry in `renamed_columns`");
    }
    for (const std::string& name : VariablesOf(asset)) {
      if (changed("variable:" + name)) add("variable", fmt::format("${} changed", name));
    }
    for (const std::string& name : MacrosOf(asset)) {
      if (changed("macro:" + name)) add("macro", fmt::format("the macro {} changed", name));
    }
    // The same code calls a built-in function once the macro of that name is gone.
    for (const auto& [key, value] : then) {
      if (edited || now.contains(key)) continue;
      const std::string name = key.substr(key.find(':') + 1);
      if (key.starts_with("macro:") && !manifest_.macros.contains(name))
        add("macro", fmt::format("the macro {} was removed", name));
      if (key.starts_with("variable:") && !manifest_.variables.contains(name))
        add("variable", fmt::format("${} was removed", name));
    }
    for (const auto& [key, input] : Reach(asset)) {
      const std::string what = key == FoldName(input) ? input : "what " + input + " reads";
      if (changed(std::string(kInput) + key)) add("input", what + " changed");
      if (then.contains(std::string(kInput) + key) && differs(std::string(kPolicies) + key))
        add("policy", fmt::format("its principal's policies on {} changed", what));
    }
    return reasons;
  }

  db::Transaction& tx_;
  const catalog::Environment& environment_;
  const access::Caller principal_;
  const catalog::StagedScope staged_;
  const bool full_refresh_;
  const Manifest& manifest_;
  std::map<std::string, State> states_;
  std::map<std::string, engine::Fingerprint> macros_;
  std::optional<records::RenameFinder> renames_;  // Made when it is first needed.
};

// Adds a reason if a source's files differ from `listing`. Call it outside any transaction.
void JudgeFiles(const query::Context& context, const Asset& asset, const std::string& listing,
                std::vector<StaleReason>& reasons) {
  const auto* source = asset.As<project::Source>();
  if (source == nullptr || !reasons.empty()) return;
  try {
    if (ListSourceFiles(context, *source) != listing)
      reasons.push_back({kFiles, "its files changed"});
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kCancelled) throw;
    reasons.push_back({kFiles, "its files can't be listed from here"});
  }
}

void MarkDescendants(const Manifest& manifest, const std::vector<bool>& selected,
                     std::vector<std::vector<StaleReason>>& reasons) {
  std::vector<size_t> open;
  std::vector<bool> reached(reasons.size());
  for (size_t i = 0; i < reasons.size(); ++i) {
    reached[i] = !reasons[i].empty();
    if (reached[i]) open.push_back(i);
  }
  if (open.empty()) return;
  const project::Edges children = project::Reversed(project::ParentsOf(manifest));
  for (size_t next = 0; next < open.size(); ++next) {
    const Asset& parent = manifest.assets[open[next]];
    for (const size_t child : children[open[next]]) {
      // A table outside the selection stays as it is, but a view passes a change on.
      const bool passes = manifest.assets[child].Is<project::View>();
      if (reached[child] || (!selected[child] && !passes)) continue;
      reached[child] = true;
      open.push_back(child);
      if (selected[child]) reasons[child] = {{"upstream", parent.name + " may change"}};
    }
  }
}

// Asks `question` about each selected asset, and then looks at the sources' files.
std::vector<std::vector<StaleReason>> JudgeAll(
    const query::Context& context, const records::RunRecord& run, const Manifest& manifest,
    const std::vector<bool>& selected,
    std::vector<StaleReason> (Judge::*question)(const Asset&, std::string&)) {
  std::vector<std::vector<StaleReason>> reasons(manifest.assets.size());
  std::vector<std::string> listings(reasons.size());
  context.database.Read([&](db::Transaction& tx) {
    Judge judge(tx, context, run, manifest);
    for (size_t i = 0; i < reasons.size(); ++i) {
      if (selected[i]) reasons[i] = (judge.*question)(manifest.assets[i], listings[i]);
    }
  });
  for (size_t i = 0; i < reasons.size(); ++i) {
    if (selected[i]) JudgeFiles(context, manifest.assets[i], listings[i], reasons[i]);
  }
  return reasons;
}

records::RunRecord RunAs(const access::Caller& principal) {
  records::RunRecord run;
  run.run_as_id = principal.id;
  run.run_as = principal.name;
  return run;
}

}  // namespace

std::vector<std::vector<StaleReason>> FindStale(const query::Context& context,
                                                const access::Caller& principal,
                                                const Manifest& manifest,
                                                const std::vector<bool>& selected,
                                                bool full_refresh) {
  records::RunRecord run = RunAs(principal);
  run.full_refresh = full_refresh;
  auto reasons = JudgeAll(context, run, manifest, selected, &Judge::Reasons);
  MarkDescendants(manifest, selected, reasons);
  return reasons;
}

std::vector<std::vector<StaleReason>> FindChanges(const query::Context& context,
                                                  const access::Caller& principal,
                                                  const Manifest& manifest,
                                                  const std::vector<bool>& selected) {
  return JudgeAll(context, RunAs(principal), manifest, selected, &Judge::Changes);
}

bool IsFresh(const query::Context& context, const records::RunRecord& run, const Manifest& manifest,
             const Asset& asset) {
  std::vector<StaleReason> reasons;
  std::string listing;
  context.database.Read([&](db::Transaction& tx) {
    reasons = Judge(tx, context, run, manifest).Reasons(asset, listing);
  });
  JudgeFiles(context, asset, listing, reasons);
  return reasons.empty();
}

records::Facts ObserveInputs(const query::Context& context, const records::RunRecord& run,
                             const Manifest& manifest, const Asset& asset) {
  records::Facts facts;
  context.database.Read(
      [&](db::Transaction& tx) { facts = Judge(tx, context, run, manifest).InputFacts(asset); });
  return facts;
}

void RecordBuild(db::Transaction& tx, const query::Context& context, const records::RunRecord& run,
                 const Manifest& manifest, const Asset& asset, const records::Facts& observed,
                 const BuiltAsset& built) {
  const write::StagedWrite& write = built.write;
  Judge judge(tx, context, run, manifest);
  const std::string own = FoldName(asset.name);
  std::string content_id =
      write.change ? catalog::NewContentId(write.change->object) : judge.StateOf(own).content_id;
  // Someone may have written the table since it was found to be up to date.
  if (built.refresh) content_id = built.refresh->basis.content_id;
  if (content_id.empty()) return;
  records::Facts facts = judge.OwnFacts(asset);
  facts.insert(observed.begin(), observed.end());
  if (run.backfill && asset.IsBackfilled()) facts[kBackfill] = "true";
  facts.insert(write.facts.begin(), write.facts.end());
  if (!write.listing.empty()) facts[kFiles] = write.listing;
  if (!write.accumulation.empty()) facts[kAccumulationFact] = write.accumulation;
  if (built.refresh) facts[kBasisFact] = refresh::WriteBasis(built.refresh->basis);
  records::InsertBuild(tx, context.environment, asset.name, content_id, facts, run);
}

std::vector<StaleReason> FindDepartures(db::Transaction& tx, const query::Context& context,
                                        const Manifest& manifest, const Asset& asset) {
  return Judge(tx, context, records::RunRecord(), manifest).Departures(asset);
}

bool IsVolatile(db::Transaction& tx, const query::Context& context, const Manifest& manifest,
                const Asset& asset) {
  return !Judge(tx, context, records::RunRecord(), manifest).VolatileCall(asset).empty();
}

std::map<std::string, std::string> RecordedInputs(db::Transaction& tx,
                                                  const catalog::Environment& environment,
                                                  const std::string& asset) {
  const records::Facts facts =
      records::FindBuild(tx, environment, asset).value_or(records::BuildRecord()).facts;
  std::map<std::string, std::string> inputs;
  for (const auto& [key, value] : facts) {
    if (!key.starts_with(kInput)) continue;
    const std::string name = key.substr(kInput.size());
    inputs[name] = ValueOrEmpty(facts, std::string(kPolicies) + name);
  }
  return inputs;
}

}  // namespace lakana::tasks
