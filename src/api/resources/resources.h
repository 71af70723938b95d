// The operations of each resource, and the helpers that several of them share. Private to this
// folder.
#pragma once

#include <vector>

#include "api/call.h"
#include "api/messages/deploys.h"
#include "api/messages/queries.h"
#include "deploy/deploys.h"
#include "query/bind.h"
#include "query/results.h"

namespace lakana::api {

std::vector<Operation> ArtifactOperations();
std::vector<Operation> AssetOperations();
std::vector<Operation> CheckOperations();
std::vector<Operation> DeployOperations();
std::vector<Operation> DiffOperations();
std::vector<Operation> EnvironmentOperations();
std::vector<Operation> GrantOperations();  // Includes the audit log.
std::vector<Operation> GraphOperations();
std::vector<Operation> ExportOperations();
std::vector<Operation> JobOperations();
std::vector<Operation> LineageOperations();
std::vector<Operation> MaintenanceOperations();
std::vector<Operation> NamespaceOperations();
std::vector<Operation> PlanOperations();
std::vector<Operation> PolicyOperations();
std::vector<Operation> PrincipalOperations();  // Includes groups and tokens.
std::vector<Operation> PulseOperations();
std::vector<Operation> QueryOperations();
std::vector<Operation> RepoOperations();
std::vector<Operation> RunOperations();
std::vector<Operation> SecretOperations();  // Includes package indexes.
std::vector<Operation> SourceOperations();
std::vector<Operation> StatusOperations();
std::vector<Operation> TableOperations();
std::vector<Operation> TableRemovalOperations();  // Includes renames.
std::vector<Operation> VerificationOperations();
std::vector<Operation> WorkerOperations();

// Handlers whose work is one transaction. `Work` takes the transaction before a handler's
// arguments.
template <auto Work>
struct InTransaction;

template <typename Reply, typename Parameters,
          Reply (*Work)(db::Transaction&, const Call&, const Parameters&)>
struct InTransaction<Work> {
  static Reply Read(const Call& call, const Parameters& request) {
    return call.database.Read([&](db::Transaction& tx) { return Work(tx, call, request); });
  }
  static Reply Write(const Call& call, const Parameters& request) {
    return call.database.Write([&](db::Transaction& tx) { return Work(tx, call, request); });
  }
};

template <auto Work>
inline constexpr auto kReading = InTransaction<Work>::Read;
template <auto Work>
inline constexpr auto kWriting = InTransaction<Work>::Write;

// Parses a parameter that is a positive duration, which may start with days: `7d`, `1d12h`.
std::optional<std::int64_t> SecondsOf(const std::optional<std::string>& value, const char* name);

// A preview has the first rows, as text. An export has every row, as a file.
QueryPreview PreviewOf(const Call& call, const query::BoundQuery& query,
                       std::optional<std::int64_t> most_rows = std::nullopt);
ResponseOf<ExportedRows> ExportOf(const Call& call, const query::BoundQuery& query,
                                  query::ExportOptions options);

// Calls `add`. If it fails, stores the reason in `reason`, so that the item is still shown.
void AddOrExplain(Omitted<Error>& reason, const std::function<void()>& add);

DeployOutcome DescribeOutcome(const Call& call, const std::string& project,
                              const deploy::DeployResult& result);

// Returns nothing unless both times are known.
std::optional<std::int64_t> ElapsedMillis(std::optional<std::int64_t> started_at,
                                          std::optional<std::int64_t> finished_at);

// Code names what it reads, and can hold values that a policy hides.
bool MayReadCode(db::Transaction& tx, const Call& call);

// Compiles the uploaded project. `remember` keeps its large files' hashes for the next time.
deploy::Candidate CompileUpload(
    const Call& call, bool remember, bool take_over = false,
    deploy::SourceColumns sources = deploy::SourceColumns::kAsLastBuilt);

}  // namespace lakana::api
