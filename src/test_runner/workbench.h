// The working tree in an instance of its own, where an asset can be built from any rows without
// changing anything else.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "deploy/deploys.h"
#include "instance/instance.h"
#include "query/bind.h"

namespace lakana::test_runner {

// Opens an environment of a scratch instance, and creates it if need be.
query::Context OpenEnvironment(instance::Instance& scratch, const access::Caller& admin,
                               const std::string& name, const Cancellation& cancel);

class Workbench {
 public:
  // `scratch` is a new, empty instance, and `admin` its admin. Throws project::Refusal for a
  // problem that concerns every asset.
  Workbench(instance::Instance& scratch, const access::Caller& admin,
            const std::string& environment, const std::filesystem::path& root,
            project::TreeOptions options, const Cancellation& cancel);

  const query::Context& context() const { return context_; }
  const project::Tree& tree() const { return candidate_.tree; }
  const project::Manifest& manifest() const { return candidate_.compilation.manifest; }

  // Sets the time that queries and histories see from now on. An empty one is the real time.
  void SetClock(const std::string& time);

  // Leaves only `tables`, which has a SELECT for each name. Then runs the asset as a run would, but
  // with no checks and no secrets, and returns its table. Throws the error of its task.
  query::BoundQuery Build(project::Asset asset, const project::Variables& variables,
                          const std::map<std::string, std::string>& tables);

 private:
  void ReplaceTables(const std::map<std::string, std::string>& tables);

  instance::Instance& scratch_;
  const query::Context context_;
  deploy::Candidate candidate_;
  std::int64_t clock_millis_ = 0;  // 0 for the real time.
  std::string deploy_id_;          // Empty until an asset is built.
};

}  // namespace lakana::test_runner
