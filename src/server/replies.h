// The JSON replies that aren't an operation's. openapi.cc gives each its route.
#pragma once

#include "base/reflection/json_codec.h"

namespace lakana::server {

struct Problem {
  Flat<Error> error;
  // These two are set if a project is refused.
  Omitted<std::vector<Error>> problems;
  Omitted<std::vector<Error>> warnings;
};

struct Failure {
  Problem error;
};

struct Health {
  std::string status = "ok";
};

enum class SignInMethod : std::uint8_t { kLink, kToken };

struct SignInOffer {
  SignInMethod sign_in{};
};

struct SessionKey {
  std::string key;
};

struct SessionEnded {};

struct WorkingTree {
  OptionalText project;
  OptionalText revision;  // It changes when a file of the project does.
};

struct UnitTestRequest {
  std::string environment;
  std::string asset;
};

}  // namespace lakana::server
