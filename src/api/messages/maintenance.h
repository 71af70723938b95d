// The requests and replies of maintenance, restores, storage roots and verification.
#pragma once

#include "api/signature.h"

namespace lakana::api {

struct UnusedFiles {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

struct MaintainedTable {
  std::string name;
  std::int64_t compacted_files = 0;
  std::int64_t new_files = 0;
  std::int64_t expired_snapshots = 0;
  std::int64_t kept_snapshots = 0;
  OptionalText postponed;
  std::optional<Error> error;
};

struct MaintenanceReport {
  bool dry_run = false;
  std::vector<MaintainedTable> tables;
  UnusedFiles deleted;
  UnusedFiles waiting;
  std::int64_t grace_seconds = 0;
  std::vector<Error> errors;
  // A server of release 0.1.0 omits these two.
  Omitted<std::vector<std::string>> warnings;
  Omitted<std::int64_t> expired_tables;  // Deleted tables that can no longer be brought back.
};

struct MaintainRequest {
  std::optional<std::int64_t> keep_days;
  std::optional<std::int64_t> keep_last;
  bool dry_run = false;
};

struct MaintainTableRequest {
  std::string name;
  Flat<MaintainRequest> options;
};

inline constexpr Signature<MaintainRequest, MaintenanceReport> kEnvironmentsMaintain{
    "environments.maintain"};
inline constexpr Signature<MaintainTableRequest, MaintenanceReport> kTablesMaintain{
    "tables.maintain"};

struct RestoredTable {
  std::string name;
  std::int64_t restored_snapshot_id = 0;
  std::int64_t snapshot_id = 0;
  std::optional<std::int64_t> rows;  // Null if the caller may not read the table.
  std::vector<std::string> warnings;
};

struct RestoreRequest {
  std::string name;
  std::int64_t snapshot = 0;
};

inline constexpr Signature<RestoreRequest, RestoredTable> kTablesRestore{"tables.restore"};

struct Adoption {
  std::vector<std::string> adopted;
};

struct AdoptRequest {
  std::optional<std::string> root;
  bool confirmed = false;
};

inline constexpr Signature<AdoptRequest, std::variant<Adoption, Confirmation>> kStorageAdopt{
    "storage.adopt"};

struct DamagedFile {
  OptionalText location;  // Empty for a caller under a policy.
  std::string message;
  bool is_current = false;
};

struct DamagedObject {
  std::string name;
  std::string kind;
  bool is_current = false;
  std::vector<DamagedFile> files;
  std::optional<std::int64_t> whole_snapshot_id;
  std::string next_step;
};

struct Verification {
  std::string environment;
  std::int64_t tables = 0;
  std::int64_t artifacts = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t files_without_checksum = 0;
  std::vector<DamagedObject> damaged;
};

inline constexpr Signature<NameRequest, Verification> kEnvironmentsVerify{"environments.verify"};

}  // namespace lakana::api
