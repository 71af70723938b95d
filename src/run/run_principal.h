// Whom a run acts as, and the token that narrows this to one attempt.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "access/principals.h"
#include "project/manifest.h"
#include "run/run_records.h"

namespace lakana::run {

// Binds a service account to the project in this environment, deployed or not. None unbinds.
void SetRunAs(db::Transaction& tx, const query::Context& context, const std::string& project,
              const std::optional<access::Principal>& principal);

// The bound service account, or else the caller. Throws kForbidden if that is deactivated, or if a
// protected environment has none.
access::Caller RunPrincipal(db::Transaction& tx, const query::Context& context,
                            const std::string& project);

// Belongs in the transaction that starts the attempt.
std::string IssueTaskToken(db::Transaction& tx, const query::Context& context, const RunRecord& run,
                           const project::Asset& asset);
// Another token of the attempt that `task` is under.
std::string IssueTaskToken(db::Transaction& tx, const query::Context& task,
                           const project::Asset& asset, const access::TaskScope& scope);
// The caller of an attempt's checks. It reads the table and their inputs, which the asset's own
// code may not, and ends with the attempt.
access::Caller IssueCheckCaller(db::Transaction& tx, const query::Context& task,
                                const project::Asset& asset);
// `context`, with the token's caller. Throws kFailed if the token can't outlive the task.
query::Context UnderTaskToken(const query::Context& context, const RunRecord& run,
                              const project::Asset& asset, const std::string& token);
// For when the asset's clock starts late, as after a venv's build.
void RenewTaskToken(const query::Context& task, const project::Asset& asset);

}  // namespace lakana::run
