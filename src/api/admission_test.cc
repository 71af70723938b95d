// Walks the table of operations. A new one is tried with made-up parameters until it has an
// example.
#include <gmock/gmock.h>

#include "access/tokens.h"
#include "api/operation.h"
#include "base/text.h"
#include "instance/instance.h"

namespace lakana::api {
namespace {

using access::Right;
using enum Needs::Scope;

struct Example {
  const char* parameters = "{}";
  const char* upload = nullptr;
  std::optional<Right> also;  // A right on the environment that the handler needs too.
  std::string_view outcome;
  std::string_view without_also = "forbidden";
};

const std::map<std::string_view, Example>& Examples() {
  constexpr const char* kTable = R"({"name": "raw.t"})";
  constexpr const char* kArtifact = R"({"name": "raw.a"})";
  constexpr const char* kProject = R"({"project": "p"})";
  constexpr const char* kOld = R"({"name": "old"})";
  constexpr const char* kNew = R"({"name": "new"})";
  constexpr const char* kDev = R"({"name": "dev"})";
  static const std::map<std::string_view, Example> kExamples = {
      {"artifacts.check_upload", {kArtifact}},
      {"artifacts.delete_version", {R"({"name": "raw.a", "version": 1})"}},
      {"artifacts.download", {kArtifact}},
      {"artifacts.drop", {kArtifact}},
      {"artifacts.upload", {kArtifact, "t.csv"}},
      {"artifacts.versions", {kArtifact}},
      {"assets.builds", {R"({"name": "gold.one"})"}},
      {"checks.list", {kProject}},
      {"checks.rows", {.parameters = R"({"check": "none"})", .outcome = "not_found"}},
      {"column_masks.create",
       {R"({"table": "raw.t", "column": "n", "group": "old", "expression": "0"})"}},
      {"column_masks.revoke", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
      {"deployments.set_run_as", {R"({"project": "p", "principal": "old"})"}},
      {"deploys.code",
       {R"({"project": "p", "path": "assets/gold/one.sql"})", nullptr, Right::kReadTable}},
      {"deploys.create", {"{}", "p"}},
      {"deploys.create_from_repo", {.parameters = R"({"repo": "none"})", .outcome = "not_found"}},
      {"deploys.get", {kProject}},
      {"deploys.list", {kProject}},
      {"deploys.plan", {"{}", "p"}},
      {"deploys.purge",
       {.parameters = R"({"project": "p", "version": 9})", .outcome = "not_found"}},
      {"deploys.rollback", {R"({"project": "p", "version": 1})"}},
      {"deploys.undeploy", {kProject}},
      {"deploys.validate", {"{}", "p"}},
      {"environments.create", {kNew}},
      {"environments.delete", {kDev}},
      {"environments.promote",
       {R"({"from": "dev", "to": "dev"})", nullptr, Right::kReadTable, "conflict"}},
      {"environments.protect", {kDev}},
      {"environments.unprotect", {kDev}},
      {"environments.verify", {kDev}},
      {"exports.create",
       {R"({"select": ["raw.t"], "format": "csv"})", nullptr, Right::kReadTable, "", "not_found"}},
      {"grants.create", {R"({"kind": "INSTANCE", "principal": "old", "role": "VIEWER"})"}},
      {"grants.explain", {kOld}},
      {"grants.revoke", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
      {"groups.add_member", {R"({"group": "old", "principal": "admin"})"}},
      {"groups.create", {kNew}},
      {"groups.delete", {kOld}},
      {"groups.members", {R"({"group": "old"})"}},
      {"groups.remove_member", {R"({"group": "old", "principal": "old"})"}},
      {"indexes.add", {R"({"name": "new", "url": "https://example.com/new"})"}},
      {"indexes.get", {kOld}},
      {"indexes.remove", {kOld}},
      {"job_runs.cancel", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
      {"job_runs.get", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
      {"jobs.get", {kOld}},
      {"jobs.pause", {kOld}},
      {"jobs.resume", {kOld}},
      {"jobs.run", {kOld}},
      {"namespaces.create", {R"({"name": "raw.new"})"}},
      {"namespaces.delete", {R"({"name": "raw.empty"})"}},
      {"principals.activate", {kOld}},
      {"principals.create", {kNew}},
      {"principals.deactivate", {kOld}},
      {"queries.export",
       {R"({"query": "FROM raw.t", "format": "csv"})", nullptr, Right::kReadTable}},
      {"queries.preview", {R"({"query": "FROM raw.t"})", nullptr, Right::kReadTable}},
      {"queries.write",
       {R"({"query": "SELECT 2 AS n", "into": "raw.t", "mode": "replace"})", nullptr,
        Right::kWriteTable}},
      {"repos.add", {R"({"name": "new", "url": "https://example.com/new.git"})"}},
      {"repos.get", {kOld}},
      {"repos.remove", {kOld}},
      {"row_filters.create", {R"({"table": "raw.t", "group": "old", "expression": "true"})"}},
      {"row_filters.revoke", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
      {"runs.cancel", {.outcome = "conflict"}},
      {"runs.logs", {.also = Right::kReadTable}},
      {"runs.start", {kProject}},
      {"secrets.create", {R"({"name": "new", "value": "v"})"}},
      {"secrets.revoke", {kOld}},
      {"secrets.rotate", {R"({"name": "old", "value": "v"})"}},
      {"sources.catalog", {.parameters = R"({"connection": "none"})", .outcome = "not_found"}},
      {"tables.acknowledge", {kTable, nullptr, Right::kReadTable}},
      {"tables.create", {R"({"name": "raw.new", "columns": "n:long"})"}},
      {"tables.delete", {kTable}},
      {"tables.dependents", {kTable}},
      {"tables.describe", {R"({"name": "raw.t", "text": "A table."})"}},
      {"tables.diff", {R"({"name": "raw.t", "against_env": "dev"})", nullptr, Right::kSubmitQuery}},
      {"tables.get", {kTable}},
      {"tables.history", {kTable}},
      {"tables.lineage", {kTable}},
      {"tables.maintain", {kTable}},
      // It needs CREATE_TABLE too, on the new name.
      {"tables.rename",
       {R"({"name": "raw.t", "to": "raw.new"})", nullptr, Right::kReadTable, "forbidden"}},
      {"tables.undrop", {R"({"name": "raw.new"})", nullptr, Right::kDropTable, "not_found"}},
      {"tables.restore",
       {.parameters = R"({"name": "raw.t", "snapshot": 1})", .outcome = "not_found"}},
      {"tables.load", {R"({"table": "raw.t", "file": "t.csv", "mode": "replace"})", "t.csv"}},
      {"tokens.issue", {R"({"principal": "old", "name": "new"})"}},
      {"tokens.list", {R"({"principal": "old"})"}},
      {"tokens.revoke", {.parameters = R"({"id": "none"})", .outcome = "not_found"}},
  };
  return kExamples;
}

// An instance with a table `raw.t`, an artifact `raw.a`, a run of `p`, and one `old` of each kind.
class World {
 public:
  World() {
    fs::create_directories(folder_.path() / "p/assets/gold");
    WriteFile(folder_.path() / "p/lakana.yaml", "repo: p\njobs: {old: {}}\n");
    WriteFile(folder_.path() / "p/assets/gold/one.sql", "SELECT 1 AS n");
    WriteFile(folder_.path() / "t.csv", "n\n1\n");
    Do("queries.write", {{"query", "SELECT 1 AS n"}, {"into", "raw.t"}});
    Do("artifacts.upload", {{"name", "raw.a"}}, "t.csv");
    Do("namespaces.create", {{"name", "raw.empty"}});
    Do("principals.create", {{"name", "old"}, {"type", "service-account"}});
    Do("groups.create", {{"name", "old"}});
    Do("groups.add_member", {{"group", "old"}, {"principal", "old"}});
    Do("secrets.create", {{"name", "old"}, {"value", "v"}});
    Do("indexes.add", {{"name", "old"}, {"url", "https://example.com/old"}});
    Do("repos.add", {{"name", "old"}, {"url", "https://example.com/old.git"}});
    Do("runs.start", {{"project", "p"}}, "p");
    while (Do("runs.get", {{"wait_ms", 1000}})["state"] == "running") continue;
  }

  Json Do(std::string_view operation, const Json& parameters, const char* upload = nullptr) {
    return Send(FindOperation(operation), LocalCaller(instance_), parameters, upload);
  }

  Json Send(const Operation& operation, const access::Caller& caller, const Json& parameters,
            const char* upload) {
    const Request request{parameters, upload != nullptr ? folder_.path() / upload : fs::path(),
                          "dev", caller};
    return Invoke(instance_, operation, request, cancel_).body;
  }

  // The type of the error, or "" if there is none.
  std::string_view Try(const Operation& operation, const access::Caller& caller,
                       const Json& parameters, const char* upload = nullptr) {
    try {
      Send(operation, caller, parameters, upload);
      return "";
    } catch (const Error& error) {
      return TraitsOf(error.kind).name;
    }
  }

  access::Caller Authenticate(const std::string& token) {
    access::Caller caller;
    database().Read([&](db::Transaction& tx) { caller = access::Authenticate(tx, token); });
    return caller;
  }

  access::Caller NewUser(const std::string& name) {
    Do("principals.create", {{"name", name}});
    return Authenticate(Do("tokens.issue", {{"principal", name}, {"name", "test"}})["token"]);
  }

  void Grant(const access::Caller& to, Right right, Json on) {
    on.update({{"principal", to.name}, {"action", NameOf(right)}});
    Do("grants.create", on);
  }

  std::string TaskToken(const access::Caller& principal, const std::set<std::string>& inputs,
                        const std::string& output, int64_t seconds = 60) {
    access::TaskScope scope{"", "run", Do("environments.list", Json::object())[0]["id"], inputs,
                            output};
    scope.makes_artifact = output == "raw.a";
    // A task's writes are staged, and staged changes must belong to a run.
    scope.run_id = Do("runs.get", Json::object())["id"];
    std::string token;
    database().Write([&](db::Transaction& tx) {
      token = access::IssueTaskToken(tx, principal.id, scope, seconds);
    });
    return token;
  }

  access::Caller Admin() { return LocalCaller(instance_); }
  db::Database& database() { return instance_.services().database; }

 private:
  static Settings Defaults() {
    std::vector<std::string> warnings;
    return Settings::From({}, warnings);
  }

  Cancellation cancel_;
  TempDir folder_{fs::temp_directory_path()};
  instance::Instance instance_{
      instance::InstanceOptions{folder_.path() / "instance", false, Defaults()}};
};

struct Trial {
  explicit Trial(const Operation& operation) : operation(operation) {
    const auto found = Examples().find(operation.name);
    if (found != Examples().end()) example = found->second;
    parameters = Json::parse(example.parameters);
    for (const Parameter& parameter : operation.parameters()) {
      const std::string name(parameter.name);
      if (!parameter.required || parameters.contains(name)) continue;
      parameters[name] = parameter.type == Parameter::Type::kInteger ? Json(1) : Json("raw.t");
      is_made_up = true;
    }
  }

  std::string_view As(World& world, const access::Caller& caller) const {
    return world.Try(operation, caller, parameters, example.upload);
  }

  // The narrowest place where a grant must be enough.
  Json Place() const {
    const Needs& needs = operation.needs;
    if (needs.scope == kInstance || needs.scope == kSelf) return {{"kind", "INSTANCE"}};
    if (needs.scope != kNamespace && needs.scope != kObject && needs.scope != kWrite)
      return {{"kind", "ENVIRONMENT"}};
    const std::string name = parameters[needs.parameter];
    if (name == "raw.new") return {{"kind", "NAMESPACE"}, {"ns", "raw"}};
    if (needs.scope == kNamespace) return {{"kind", "NAMESPACE"}, {"ns", name}};
    return {{"kind", "TABLE"}, {"table", name}};
  }

  const Operation& operation;
  Example example;
  Json parameters;
  bool is_made_up = false;
};

bool IsOpenToAll(const Operation& operation) {
  return operation.name == "principals.whoami" || operation.name == "environments.list" ||
         operation.name == "instance.pulse" || operation.name == "instance.status";
}

TEST(EveryOperation, RefusesWhoLacksItsRightAndAuditsThat) {
  World world;
  const access::Caller nobody = world.NewUser("nobody");
  std::map<Right, access::Caller> with_all_but;
  for (const Operation& operation : AllOperations()) {
    if (IsOpenToAll(operation)) continue;
    SCOPED_TRACE(operation.name);
    const Trial trial(operation);
    const Right needed = operation.needs.right;
    EXPECT_EQ(trial.As(world, nobody), "forbidden");
    const Json entry = world.Do("audit.list", {{"limit", 1}})[0];
    EXPECT_EQ(entry["detail"]["operation"], operation.name);
    EXPECT_EQ(entry["detail"]["right"], NameOf(needed));

    if (operation.needs.scope == kListing) continue;
    if (!with_all_but.contains(needed)) {
      const auto& almost = with_all_but[needed] = world.NewUser(std::string(NameOf(needed)));
      for (const access::RightSpec& spec : access::AllRights()) {
        if (!Gives(spec.name, needed)) world.Grant(almost, spec.right, {{"kind", "INSTANCE"}});
      }
    }
    EXPECT_EQ(trial.As(world, with_all_but[needed]), "forbidden");
  }
  EXPECT_EQ(world.Try(FindOperation("principals.whoami"), nobody, Json::object()), "");
}

TEST(EveryOperation, WorksWithExactlyItsRight) {
  std::optional<World> world;
  for (const Operation& operation : AllOperations()) {
    SCOPED_TRACE(operation.name);
    if (!world) world.emplace();
    const Trial trial(operation);
    const access::Caller caller = world->NewUser(std::string(operation.name));
    world->Grant(caller, operation.needs.right, trial.Place());
    if (trial.example.also) {
      EXPECT_EQ(trial.As(*world, caller), trial.example.without_also);
      world->Grant(caller, *trial.example.also, {{"kind", "ENVIRONMENT"}});
    }
    if (trial.is_made_up) {
      EXPECT_NE(trial.As(*world, caller), "forbidden");
    } else {
      EXPECT_EQ(trial.As(*world, caller), trial.example.outcome);
    }
    if (operation.route.starts_with("GET ")) continue;
    EXPECT_THAT(std::string(NameOf(operation.needs.right)),
                testing::Not(testing::StartsWith("READ_")));
    if (operation.route.starts_with("DELETE ") || operation.name.starts_with("runs.") ||
        operation.name == "environments.protect")
      world.reset();
  }
}

TEST(EveryOperation, HoldsATaskOfAnAdminToItsScope) {
  const std::set<std::string_view> of_environment = {
      "deployments.list", "deploys.get", "deploys.list", "runs.get", "runs.list", "runs.logs"};
  const std::set<std::string_view> of_inputs = {
      "artifacts.download", "artifacts.versions", "queries.export", "queries.preview",
      "tables.get",         "tables.history",     "tables.lineage"};
  const std::map<std::string_view, std::string> of_output = {{"artifacts.check_upload", "raw.a"},
                                                             {"artifacts.upload", "raw.a"},
                                                             {"queries.write", "raw.t"},
                                                             {"tables.create", "raw.new"},
                                                             {"tables.load", "raw.t"}};
  World world;
  const auto task = [&](const std::set<std::string>& inputs, const std::string& output) {
    return world.Authenticate(world.TaskToken(world.Admin(), inputs, output));
  };
  const access::Caller stranger = task({"gold.one"}, "gold.two");
  const access::Caller reader = task({"raw.t", "raw.a"}, "gold.two");
  for (const Operation& operation : AllOperations()) {
    SCOPED_TRACE(operation.name);
    const Trial trial(operation);
    const bool sees = of_environment.contains(operation.name);
    const auto output = of_output.find(operation.name);
    const bool writes = output != of_output.end();
    EXPECT_EQ(trial.As(world, stranger), sees ? "" : "forbidden");
    EXPECT_EQ(trial.As(world, reader),
              sees || of_inputs.contains(operation.name) ? "" : "forbidden");
    EXPECT_EQ(trial.As(world, task({}, writes ? output->second : "raw.t")),
              sees || writes ? "" : "forbidden");
  }
}

TEST(ATaskToken, IsNoMoreThanItsPrincipalAndEndsWithItsAttempt) {
  World world;
  const access::Caller etl = world.NewUser("etl");
  const std::string token = world.TaskToken(etl, {"raw.t"}, "raw.t");
  const access::Caller task = world.Authenticate(token);
  const auto read = [&] {
    return world.Try(FindOperation("tables.get"), task, {{"name", "raw.t"}});
  };
  const auto write = [&](const char* mode) {
    return world.Try(FindOperation("queries.write"), task,
                     {{"query", "SELECT 2 AS n"}, {"into", "raw.t"}, {"mode", mode}});
  };
  EXPECT_EQ(read(), "forbidden");
  world.Do("grants.create", {{"kind", "INSTANCE"}, {"principal", "etl"}, {"role", "ADMIN"}});
  world.Do("environments.protect", {{"name", "dev"}});
  EXPECT_EQ(read(), "");
  EXPECT_EQ(write("replace"), "");
  EXPECT_EQ(write("append"), "forbidden");
  EXPECT_EQ(write("view"), "forbidden");

  world.Do("environments.create", {{"name", "other"}});
  world.database().Write([&](db::Transaction& tx) {
    const catalog::Environment other = *catalog::FindEnvironment(tx, "other");
    EXPECT_FALSE(catalog::Guard(tx, task, other).MayOnObject(Right::kReadTable, "raw.t"));
    EXPECT_FALSE(catalog::Guard(tx, task, other).MayOnEnvironment(Right::kReadEnvironment));
    access::RevokeTaskTokens(tx, task.task->run_id, "raw.t");
  });
  EXPECT_EQ(read(), "forbidden");
  EXPECT_THROW(world.Authenticate(token), Error);
  EXPECT_THROW(world.Authenticate(world.TaskToken(etl, {}, "raw.t", 0)), Error);
}

TEST(ATaskToken, NeverSeesADroppedTableInLineage) {
  World world;
  world.Do("queries.write", {{"query", "SELECT 1 AS n"}, {"into", "raw.gone"}});
  world.Do("queries.write", {{"query", "FROM raw.gone"}, {"into", "raw.fed"}});
  world.Do("tables.delete", {{"name", "raw.gone"}});
  const Json ask = {{"name", "raw.fed"}};
  EXPECT_EQ(world.Do("tables.lineage", ask)["hidden_nodes"], 0);
  const access::Caller task =
      world.Authenticate(world.TaskToken(world.Admin(), {"raw.fed", "raw.gone"}, "raw.t"));
  const Json seen = world.Send(FindOperation("tables.lineage"), task, ask, nullptr);
  EXPECT_EQ(seen["hidden_nodes"], 1);
  EXPECT_EQ(seen["nodes"].size(), 1);
}

TEST(APersonalToken, WorksOnlyWholeAndWhileItAndItsPrincipalLast) {
  World world;
  const auto issue = [&](const char* name) {
    return world.Do("tokens.issue", {{"principal", "old"}, {"name", name}, {"expires", "1d"}});
  };
  const auto refusal = [&](const std::string& token) -> std::string_view {
    try {
      EXPECT_EQ(world.Authenticate(token).groups.at(0).name, "old");
      return "";
    } catch (const Error& error) {
      return TraitsOf(error.kind).name;
    }
  };
  const Json revoked = issue("revoked");
  const Json expired = issue("expired");
  const std::string token = issue("kept")["token"];
  world.Do("tokens.revoke", {{"id", revoked["id"]}});
  world.database().Write([](db::Transaction& tx) {
    tx.Execute("UPDATE tokens SET expires_at = created_at WHERE name = 'expired'");
  });
  EXPECT_EQ(refusal(token), "");
  const std::string start = token.substr(0, token.size() - 1);
  for (const std::string& wrong : std::vector<std::string>{
           revoked["token"], expired["token"], "", "lakana_pat_", start, token + "0",
           start + (token.back() == '0' ? "1" : "0"), ReplaceAll(token, "_pat_", "_task_")}) {
    EXPECT_EQ(refusal(wrong), "unauthenticated") << wrong;
  }
  world.Do("principals.deactivate", {{"name", "old"}});
  world.Do("principals.activate", {{"name", "old"}});
  EXPECT_EQ(refusal(token), "unauthenticated");
}

}  // namespace
}  // namespace lakana::api
