#include "api/resources/maintenance.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "api/messages/maintenance.h"
#include "api/resources/resources.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/roots/confirmed_time.h"
#include "catalog/roots/root_claims.h"
#include "catalog/security/policies.h"
#include "engine/sql/barrier.h"
#include "instance/instance.h"
#include "instance/placement.h"
#include "maintenance/restore.h"
#include "maintenance/rounds.h"

namespace lakana::api {
namespace {

using access::Right;
using maintenance::Collection;
using maintenance::TableReport;

maintenance::TableOptions OptionsOf(const MaintainRequest& request) {
  const maintenance::TableOptions options{request.keep_days, request.keep_last, request.dry_run};
  if (options.keep_days.value_or(0) < 0)
    throw Error(ErrorKind::kUsage, "`--keep-days` must be 0 or more");
  if (options.keep_last.value_or(1) < 1) {
    throw Error(ErrorKind::kUsage, "`--keep-last` must be 1 or more",
                "the current snapshot always stays");
  }
  return options;
}

// Hides the error's text from a caller under a policy, since it may quote a value or a bound.
std::optional<Error> ErrorOf(const Call& call, const catalog::Object& table,
                             const TableReport& report) {
  if (!report.error) return std::nullopt;
  const bool is_governed = call.database.Read(
      [&](db::Transaction& tx) { return catalog::PoliciesFor(tx, call.caller, table).Any(); });
  return is_governed ? engine::HiddenFileError(report.error->kind) : *report.error;
}

void Add(MaintenanceReport& total, const Collection& more) {
  total.deleted = {total.deleted.files + more.deleted.files,
                   total.deleted.bytes + more.deleted.bytes};
  total.waiting = {total.waiting.files + more.waiting.files,
                   total.waiting.bytes + more.waiting.bytes};
}

// An admin's collection also reaches the roots of deleted environments.
void CollectAbandonedRoots(const Call& call, MaintenanceReport& total) {
  std::vector<std::string> roots;
  call.database.Read([&](db::Transaction& tx) {
    if (access::IsAdmin(tx, call.caller)) roots = maintenance::ListAbandonedRoots(tx);
  });
  for (const std::string& root : roots) {
    try {
      Add(total, maintenance::Collect(call, root, {.dry_run = total.dry_run}, call.cancel));
    } catch (const Error& error) {
      call.cancel.Check();
      LogDebug(error.message);
    }
  }
}

// If `folder` isn't empty, the collector looks only at that table's folder.
MaintenanceReport Maintain(const Call& call, const MaintainRequest& request,
                           const std::vector<catalog::Object>& tables, const std::string& folder) {
  maintenance::TableOptions options = OptionsOf(request);
  if (!options.dry_run) catalog::WitnessTime(call.database);
  bool is_confirmed = true;
  call.database.Read([&](db::Transaction& tx) {
    const int64_t now = tx.Now();
    options.now_ms = catalog::ConfirmedTime(tx);
    is_confirmed = options.now_ms >= now;
  });
  call.instance.ReapDeadRuns();
  MaintenanceReport reply{.dry_run = options.dry_run,
                          .grace_seconds = call.settings.maintenance_grace};
  reply.warnings.emplace();
  if (!is_confirmed) {
    reply.warnings->push_back(fmt::format(
        "the clock may have jumped since this instance was in use at {}, so ages are counted up to "
        "that time. The present time counts once it has lasted for {} hours",
        FormatTime(options.now_ms), catalog::kConfirmingHours));
  }
  maintenance::CollectOptions sweep{folder, options.dry_run};
  for (const catalog::Object& table : tables) {
    const TableReport report = maintenance::MaintainTable(call, table, options);
    if (options.dry_run && !report.expired.empty()) sweep.expired[table.id] = report.expired;
    // A dry run didn't compact, so the snapshot that compaction would replace is still current.
    if (report.replaced_snapshot && sweep.expired.contains(table.id))
      sweep.expired[table.id].erase(*report.replaced_snapshot);
    reply.tables.push_back({report.name, report.compacted_files, report.new_files,
                            std::ssize(report.expired), report.kept_snapshots, report.postponed,
                            ErrorOf(call, table, report)});
  }
  if (folder.empty()) reply.expired_tables = maintenance::ExpireDeletedTables(call, options);
  Collection collection;
  try {
    collection = maintenance::Collect(call, call.environment.storage_root, sweep, call.cancel);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kConflict) throw;
    reply.errors.push_back(error);
  }
  Add(reply, collection);
  if (folder.empty()) CollectAbandonedRoots(call, reply);
  call.database.Read([&](db::Transaction& tx) {
    for (const maintenance::Damage& damage : collection.damage) {
      const catalog::Guard guard(tx, call.caller, damage.environment);
      reply.errors.push_back(
          Explain(damage, guard.MayOnObject(Right::kMaintainTable, damage.table)));
    }
  });
  if (!options.dry_run && reply.deleted.files > 0) {
    call.database.Write([&](db::Transaction& tx) {
      access::Audit(tx, call.caller, "environment.collect", call.environment.name,
                    call.environment.name, EncodeJson(reply.deleted));
    });
  }
  return reply;
}

MaintenanceReport MaintainOne(const Call& call, const MaintainTableRequest& request) {
  const catalog::Object table = call.database.Read([&](db::Transaction& tx) {
    return catalog::GetObject(tx, call.caller, call.environment,
                              catalog::UnquoteName(request.name));
  });
  if (table.metadata_key.empty())
    throw Error(ErrorKind::kInvalid, fmt::format("`{}` is a view, which has no files", table.name));
  return Maintain(call, request.options, {table}, table.id);
}

MaintenanceReport MaintainAll(const Call& call, const MaintainRequest& request) {
  const auto tables = call.database.Read(
      [&](db::Transaction& tx) { return maintenance::ListMaintained(tx, call.environment); });
  return Maintain(call, request, tables, "");
}

RestoredTable Restore(const Call& call, const RestoreRequest& request) {
  const maintenance::Restored restored =
      maintenance::Restore(call, catalog::UnquoteName(request.name), request.snapshot);
  const bool may_read = call.database.Read([&](db::Transaction& tx) {
    return call.Guard(tx).MayOnObject(Right::kReadTable, restored.name);
  });
  return {restored.name, request.snapshot, restored.snapshot_id,
          may_read ? std::optional(restored.rows) : std::nullopt, restored.warnings};
}

// Returns the storage roots whose current catalog isn't this one. If the request names one,
// considers only that root.
std::vector<std::string> RootsToAdopt(const Call& call, const AdoptRequest& request) {
  std::vector<std::string> roots = call.database.Read(catalog::ListStorageRoots);
  if (request.root) {
    const std::string root = storage::NormalizeRoot(*request.root);
    if (std::ranges::count(roots, root) == 0) {
      throw Error(ErrorKind::kNotFound, root + " is not a storage root of this instance",
                  "`lakana env list --output json` shows each environment's");
    }
    roots = {root};
  }
  std::erase_if(roots, [&](const std::string& root) {
    const auto store = call.stores.Open(root, call.cancel);
    // The root of a deleted environment may be gone for good.
    if (!request.root && !store->Exists(storage::kMarkerKey)) return true;
    return !catalog::FindLostClaim(call.database, *store);
  });
  std::ranges::sort(roots);
  return roots;
}

std::variant<Adoption, Confirmation> AdoptRoots(const Call& call, const AdoptRequest& request) {
  for (const catalog::Environment& environment : call.database.Read(catalog::ListEnvironments))
    instance::RefuseBorrowedRoot(call, environment);
  const std::vector<std::string> roots = RootsToAdopt(call, request);
  if (!roots.empty() && !request.confirmed) {
    return Confirmation{
        fmt::format("Adopt {}? Maintenance will delete every file there that this "
                    "instance doesn't use, even if another instance does.",
                    Join(roots, ", "))};
  }
  for (const std::string& root : roots) {
    catalog::AdoptRoot(call.database, *call.stores.Open(root, call.cancel));
    call.database.Write(
        [&](db::Transaction& tx) { access::Audit(tx, call.caller, "storage.adopt", "", root); });
  }
  return Adoption{roots};
}

}  // namespace

void MaintainIfDue(instance::Instance& instance, const Cancellation& stop,
                   const std::function<void()>& announce) {
  const query::Services services = instance.services();
  if (!maintenance::ClaimRound(services)) return;
  announce();
  instance.ReapDeadRuns();
  maintenance::DoRound(services, stop);
}

Millis KeepMaintained(instance::Instance& instance, const Cancellation& stop) {
  MaintainIfDue(instance, stop, [] { LogDebug("a round of maintenance begins"); });
  return maintenance::TimeToNextRound(instance.services());
}

std::vector<Operation> MaintenanceOperations() {
  return {
      {kEnvironmentsMaintain, "POST /environments/{environment}/maintenance",
       OnEnvironment(Right::kMaintainTable), MaintainAll},
      {kStorageAdopt, "POST /storage/adoptions", OnInstance(Right::kManageEnvironment), AdoptRoots},
      {kTablesMaintain, "POST /environments/{environment}/tables/{name}/maintenance",
       OnObject(Right::kMaintainTable), MaintainOne},
      {kTablesRestore, "POST /environments/{environment}/tables/{name}/restore",
       OnObject(Right::kWriteTable), Restore},
  };
}

}  // namespace lakana::api
