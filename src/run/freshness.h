// Whether building an asset again could change its table. Each success records the facts that its
// result depends on, by name, so they hold in a clone too. No table's file is read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/manifest.h"
#include "query/write.h"
#include "run/run_records.h"

namespace lakana::run {

struct StaleReason {
  std::string kind;  // `code`, `input`, ...
  std::string text;  // "its code changed"
};

// For each asset, why it is stale; nothing for one that is fresh, or isn't `selected`. One that is
// only below a stale one has the reason `upstream`, and may still turn out fresh.
std::vector<std::vector<StaleReason>> FindStale(const query::Context& context,
                                                const access::Caller& principal,
                                                const project::Manifest& manifest,
                                                const std::vector<bool>& selected);

// For a task whose turn has come.
bool IsFresh(const query::Context& context, const RunRecord& run, const project::Manifest& manifest,
             const project::Asset& asset);

// Hashes, by `kind` or `kind:name`.
using Facts = std::map<std::string, std::string>;

// Call it before an attempt reads anything, so that what changes meanwhile leaves the asset stale.
Facts ObserveInputs(const query::Context& context, const RunRecord& run,
                    const project::Manifest& manifest, const project::Asset& asset);

// Belongs in the transaction that ends the task, after `write` is published or staged.
void RecordBuild(db::Transaction& tx, const query::Context& context, const RunRecord& run,
                 const project::Manifest& manifest, const project::Asset& asset,
                 const Facts& observed, const query::StagedWrite& write);

// How the asset's table differs from what a run of `manifest` leaves, its inputs aside: it wasn't
// built, was written since, or was built by other code, checks or variables.
std::vector<StaleReason> FindDepartures(db::Transaction& tx, const query::Context& context,
                                        const project::Manifest& manifest,
                                        const project::Asset& asset);

// What an asset's last success read, through views too: the hash of its policies, by folded name.
std::map<std::string, std::string> RecordedInputs(db::Transaction& tx,
                                                  const catalog::Environment& environment,
                                                  const std::string& asset);

}  // namespace lakana::run
