// The replies about the instance and its workers.
#pragma once

#include "api/signature.h"
#include "run/worker_records.h"

namespace lakana::api {

// The last three members are null if Python assets can't run.
struct PythonReadiness {
  bool can_run = false;
  std::string summary;
  std::optional<std::string> python;
  std::optional<std::string> uv;
  std::optional<bool> sandbox;
};

struct InstanceStatus {
  std::string id;
  std::string kind;
  OptionalText folder;  // Shown only to admins.
  std::string version;
  std::map<std::string, std::int64_t> workers;  // How many are in each state.
  PythonReadiness python_assets;
  OptionalText sql_url;  // The connection string of the server's SQL port, with no password.
};

struct WorkerTask {
  std::string environment;
  std::string run;
  std::string asset;
  int attempt = 0;
};

struct Worker {
  std::string id;
  std::string host;
  std::int64_t pid = 0;
  std::string version;
  run::WorkerState state = {};
  std::int64_t jobs = 0;
  bool in_server = false;
  std::string python_assets;
  Time started_at;
  Time last_seen_at;
  std::vector<WorkerTask> tasks;
};

// Each member changes when its subject does. Compare them only for equality.
struct Revisions {
  std::string access;   // The caller's grants, groups and policies.
  std::string catalog;  // The tables, descriptions, deployments and policies that the caller sees.
  OptionalText runs;    // Which runs exist, and which of them are active.
  OptionalText tasks;   // The states of the active runs' tasks.
  OptionalText audit;
};

struct Pulse {
  struct VisibleEnvironment {
    std::string name;
    bool protected_ = false;
  };
  struct KnownProject {
    std::string name;
    bool deployed = false;  // False after an undeploy.
  };
  std::vector<VisibleEnvironment> environments;
  // The members below describe `env`. This one is null unless the caller sees that environment.
  std::optional<Revisions> revisions;
  // These two are empty unless the caller has READ_ENVIRONMENT.
  std::vector<std::string> active_runs;
  std::vector<KnownProject> projects;
};

struct PulseRequest {
  std::optional<std::string> env;
};

inline constexpr Signature<PulseRequest, Pulse> kInstancePulse{"instance.pulse"};
inline constexpr Signature<NoParameters, InstanceStatus> kInstanceStatus{"instance.status"};
inline constexpr Signature<NoParameters, std::vector<Worker>> kWorkersList{"workers.list"};

}  // namespace lakana::api
