// The requests and replies of deploys and deployments.
#pragma once

#include "api/messages/queries.h"
#include "project/types/type_report.h"
#include "records/deploy_records.h"

namespace lakana::api {

// What every reply says about a deploy.
struct DeployFacts {
  std::string project;
  std::string environment;
  OptionalText commit;
  Time created_at;
  std::string created_by;
  Flat<records::DeployChanges> changes;
};

struct DeployOutcome {
  Flat<DeployFacts> facts;
  std::string id;
  std::int64_t version = 0;
  bool created = false;
};

// `id` and `version` are null for a version that a dry run would create.
struct NewDeploy {
  Flat<DeployFacts> facts;
  OptionalText id;
  std::optional<std::int64_t> version;
  bool created = false;
  bool dry_run = false;
  std::vector<Error> warnings;
  std::vector<project::UncheckedAsset> unchecked;
};

struct Deploy {
  Flat<DeployFacts> facts;
  std::string id;
  std::int64_t version = 0;
  bool current = false;
  bool confined = false;
  bool purged = false;
};

struct DeployedAsset {
  std::string name;
  std::string path;
  std::string kind;
  std::string materialize;
  std::vector<std::string> inputs;
  std::vector<std::string> variables;
  std::vector<std::string> macros;
  OptionalText owner;
  std::vector<std::string> tags;
  std::optional<std::int64_t> retries;
  std::optional<std::int64_t> retry_delay_seconds;
  std::optional<std::int64_t> timeout_seconds;
  bool runnable = false;
};

struct DeployDetails {
  Flat<Deploy> deploy;
  std::vector<DeployedAsset> assets;
  std::map<std::string, std::string> files;  // Each file's hash, by path.
};

struct Validation {
  struct ValidatedAsset {
    Flat<DeployedAsset> asset;
    std::optional<std::vector<Column>> columns;  // Null if none could be inferred.
  };
  std::string project;
  std::vector<ValidatedAsset> assets;
  std::vector<Error> warnings;
  std::vector<project::UncheckedAsset> unchecked;
};

struct PurgedDeploy {
  struct FileHolder {
    std::string environment;
    std::string project;
    std::int64_t version = 0;
  };
  struct KeptFile {
    std::string path;
    std::optional<FileHolder> also_in;  // Null if the caller may not know of that version.
  };
  std::string project;
  std::string environment;
  std::int64_t version = 0;
  std::vector<std::string> deleted;
  std::vector<KeptFile> kept;
};

struct Deployment {
  std::string project;
  std::string environment;
  std::optional<std::int64_t> version;
  OptionalText run_as;
};

struct ValidateRequest {
  bool strict = false;  // Whether a warning, or anything that can't be checked, is a problem.
};

struct DeployRequest {
  bool dry_run = false;
  bool take_over = false;
};

struct RepoDeployRequest {
  std::string repo;
  std::optional<std::string> ref;
  Flat<DeployRequest> options;
};

struct ProjectRequest {
  std::string project;
};

struct VersionRequest {
  std::string project;
  std::optional<std::int64_t> version;
};

// In the requests below, `origin` says where the caller's copy of the project came from. The
// instance refuses a change from another project of the same name.
struct RollbackRequest {
  std::string project;
  std::optional<std::int64_t> version;
  std::vector<std::string> origin;
};

struct PurgeDeployRequest {
  std::string project;
  std::int64_t version = 0;
  std::vector<std::string> origin;
};

struct UndeployRequest {
  std::string project;
  std::vector<std::string> origin;
};

struct RunAsRequest {
  std::string project;
  std::optional<std::string> principal;
  bool clear = false;
  std::vector<std::string> origin;
};

inline constexpr Signature<ValidateRequest, Validation> kDeploysValidate{"deploys.validate"};
inline constexpr Signature<DeployRequest, NewDeploy> kDeploysCreate{"deploys.create"};
inline constexpr Signature<RepoDeployRequest, NewDeploy> kDeploysCreateFromRepo{
    "deploys.create_from_repo"};
inline constexpr Signature<ProjectRequest, std::vector<Deploy>> kDeploysList{"deploys.list"};
inline constexpr Signature<VersionRequest, DeployDetails> kDeploysGet{"deploys.get"};
inline constexpr Signature<RollbackRequest, DeployOutcome> kDeploysRollback{"deploys.rollback"};
inline constexpr Signature<PurgeDeployRequest, PurgedDeploy> kDeploysPurge{"deploys.purge"};
inline constexpr Signature<UndeployRequest, DeployOutcome> kDeploysUndeploy{"deploys.undeploy"};
inline constexpr Signature<NoParameters, std::vector<Deployment>> kDeploymentsList{
    "deployments.list"};
inline constexpr Signature<RunAsRequest, Deployment> kDeploymentsSetRunAs{"deployments.set_run_as"};

}  // namespace lakana::api
