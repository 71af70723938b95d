#include "catalog/environments.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "api/messages/environments.h"
#include "api/resources/resources.h"
#include "base/formats/shell_word.h"
#include "base/text.h"
#include "catalog/artifacts.h"
#include "catalog/clones.h"
#include "catalog/drop_environment.h"
#include "deploy/cloned_deployments.h"
#include "instance/instance.h"
#include "instance/placement.h"
#include "promote/promotion.h"

namespace lakana::api {
namespace {

Environment DescribeEnvironment(db::Transaction& tx, const catalog::Environment& environment) {
  const std::vector<std::string> ancestry = catalog::AncestryOf(tx, environment);
  return {environment.id, environment.name, catalog::IsProtected(tx, environment),
          environment.storage_root, ancestry.size() > 1 ? ancestry[1] : ""};
}

// Only a caller who may read all of the source environment learns whether it exists.
catalog::Environment ReadableSource(db::Transaction& tx, const Call& call,
                                    const std::string& name) {
  const catalog::Environment unknown{.name = name};
  catalog::RequireReadAll(tx, call.caller, catalog::FindEnvironment(tx, name).value_or(unknown));
  return catalog::GetEnvironment(tx, call.caller, name);
}

Environment Clone(const Call& call, const CreateEnvironmentRequest& request) {
  if (request.storage_root) {
    throw Error(ErrorKind::kUsage, "a clone shares its source's files, and so its storage root",
                "leave out `--storage-root`");
  }
  catalog::Environment source;
  call.database.Read(
      [&](db::Transaction& tx) { source = ReadableSource(tx, call, *request.from); });
  instance::RefuseBorrowedRoot(call, source);
  return call.database.Write([&](db::Transaction& tx) {
    source = ReadableSource(tx, call, *request.from);
    const catalog::Environment clone =
        catalog::CreateEnvironment(tx, request.name, source.storage_root);
    catalog::CloneCatalog(tx, call.caller, source, clone);
    deploy::CloneDeployments(tx, source, clone);
    access::Audit(tx, call.caller, "environment.create", clone.name, clone.name,
                  {{"from", source.name}});
    return DescribeEnvironment(tx, clone);
  });
}

std::variant<Promotion, Confirmation> Promote(const Call& call, const PromoteRequest& request) {
  call.instance.ReapDeadRuns();
  const catalog::Environment clone = call.database.Read(
      [&](db::Transaction& tx) { return ReadableSource(tx, call, request.from); });
  const promote::Promotion promotion = promote::Promote(call, clone, request.confirmed);
  Promotion reply{clone.name, call.environment.name, promotion.warnings};
  std::vector<std::string> removed;
  for (const auto& [name, kind, change, from] : promotion.objects) {
    reply.objects.push_back({name, std::string(catalog::KindName(kind)), change});
    if (!from.empty()) reply.objects.back().from = from;
    if (change == "removed") removed.push_back(name);
  }
  for (const std::string& name : promotion.discarded)
    removed.push_back("the accumulated rows of " + name);
  if (!promotion.published) {
    return Confirmation{fmt::format("Promote {}, and so delete {} in {}?", clone.name,
                                    Join(removed, ", "), call.environment.name)};
  }
  for (const auto& [project, deploy] : promotion.projects) {
    reply.deploys.push_back({project, deploy.changes});
    if (deploy.created) reply.deploys.back().version = deploy.record.number;
  }
  catalog::SweepArtifacts(call.database, call.store, call.settings);
  return reply;
}

Environment CreateEnvironment(const Call& call, const CreateEnvironmentRequest& request) {
  if (request.from) return Clone(call, request);
  const std::string root =
      instance::PrepareRoot(call, request.storage_root.value_or(""), call.cancel);
  return call.database.Write([&](db::Transaction& tx) {
    const catalog::Environment created = catalog::CreateEnvironment(tx, request.name, root);
    access::Audit(tx, call.caller, "environment.create", created.name, created.name);
    return DescribeEnvironment(tx, created);
  });
}

std::vector<Environment> ListEnvironments(db::Transaction& tx, const Call& call,
                                          const NoParameters&) {
  std::vector<Environment> listed;
  for (const auto& environment : catalog::ListEnvironments(tx)) {
    if (catalog::Guard(tx, call.caller, environment).SeesEnvironment())
      listed.push_back(DescribeEnvironment(tx, environment));
  }
  return listed;
}

template <bool Protect>
Environment SetProtected(db::Transaction& tx, const Call& call, const NameRequest&) {
  const catalog::Environment& environment = call.environment;
  if (catalog::IsProtected(tx, environment) != Protect) {
    catalog::SetProtected(tx, environment, Protect);
    access::Audit(tx, call.caller, Protect ? "environment.protect" : "environment.unprotect",
                  environment.name, environment.name);
  }
  return DescribeEnvironment(tx, environment);
}

Environment DeleteEnvironment(const Call& call, const NameRequest&) {
  call.instance.ReapDeadRuns();
  Environment deleted;
  call.database.Write([&](db::Transaction& tx) {
    if (const auto active = records::FindActiveRun(tx, call.environment)) {
      const std::string id = active->id.substr(0, 8);
      throw Error(ErrorKind::kConflict, fmt::format("run {} is still active in it", id),
                  fmt::format("wait for it, or stop it with `lakana runs cancel {} --env {}`", id,
                              ShellWord(call.environment.name)));
    }
    deleted = DescribeEnvironment(tx, call.environment);
    catalog::DropEnvironment(tx, call.caller, call.environment);
  });
  catalog::SweepArtifacts(call.database, call.store, call.settings);
  return deleted;
}

}  // namespace

std::vector<Operation> EnvironmentOperations() {
  using enum access::Right;
  const Needs manage = OnEnvironment(kManageEnvironment, "name");
  return {
      {kEnvironmentsCreate, "POST /environments", OnInstance(kManageEnvironment),
       CreateEnvironment},
      {kEnvironmentsList, "GET /environments", Needs(Needs::Scope::kEnvironments, kReadEnvironment),
       kReading<ListEnvironments>},
      {kEnvironmentsDelete, "DELETE /environments/{name}", manage, DeleteEnvironment},
      {kEnvironmentsPromote, "POST /environments/{to}/promotions", OnEnvironment(kDeploy, "to"),
       Promote},
      {kEnvironmentsProtect, "PUT /environments/{name}/protection", manage,
       kWriting<SetProtected<true>>},
      {kEnvironmentsUnprotect, "DELETE /environments/{name}/protection", manage,
       kWriting<SetProtected<false>>},
  };
}

}  // namespace lakana::api
