// The requests and replies of environments.
#pragma once

#include "api/signature.h"
#include "records/deploy_records.h"

namespace lakana::api {

struct Environment {
  std::string id;
  std::string name;
  bool protected_ = false;
  OptionalText storage_root;
  OptionalText cloned_from;
};

struct CreateEnvironmentRequest {
  std::string name;
  std::optional<std::string> storage_root;
  std::optional<std::string> from;
};

struct Promotion {
  struct PromotedObject {
    std::string name;
    std::string kind;
    std::string change;
    Omitted<std::string> from;  // The name that a renamed object had.
  };
  struct PromotedDeploy {
    std::string project;
    Flat<records::DeployChanges> changes;
    std::optional<std::int64_t> version;  // Null if the project was undeployed.
  };
  std::string from;
  std::string to;
  std::vector<std::string> warnings;
  std::vector<PromotedObject> objects;
  std::vector<PromotedDeploy> deploys;
};

struct PromoteRequest {
  std::string from;
  std::string to;
  bool confirmed = false;
};

inline constexpr Signature<CreateEnvironmentRequest, Environment> kEnvironmentsCreate{
    "environments.create"};
inline constexpr Signature<NoParameters, std::vector<Environment>> kEnvironmentsList{
    "environments.list"};
inline constexpr Signature<NameRequest, Environment> kEnvironmentsDelete{"environments.delete"};
inline constexpr Signature<PromoteRequest, std::variant<Promotion, Confirmation>>
    kEnvironmentsPromote{"environments.promote"};
inline constexpr Signature<NameRequest, Environment> kEnvironmentsProtect{"environments.protect"};
inline constexpr Signature<NameRequest, Environment> kEnvironmentsUnprotect{
    "environments.unprotect"};

}  // namespace lakana::api
