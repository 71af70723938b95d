#include "maintenance/rounds.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/artifacts.h"
#include "catalog/roots/confirmed_time.h"
#include "catalog/roots/root_claims.h"
#include "db/facts.h"
#include "records/check_records.h"
#include "storage/stores.h"

namespace lakana::maintenance {
namespace {

// The name of automatic maintenance in the audit log. No principal can have this name.
constexpr const char* kOwnName = "(maintenance)";

Millis ReadTimeToNextRound(db::Transaction& tx, const Settings& settings) {
  if (settings.maintenance_interval == 0) return Millis::max();
  const auto last = db::FindFact(tx, "maintained_at");
  // An instance is as old as its first principal.
  const int64_t since =
      tx.Now() - (last ? ParseInteger(*last).value_or(0)
                       : tx.Query("SELECT min(created_at) FROM principals")[0][0].Integer());
  // A clock that was set back must not put the round off for long.
  return Millis(std::max<int64_t>(0, (settings.maintenance_interval * 1000) - std::abs(since)));
}

void MaintainEnvironment(const query::Services& services, const catalog::Environment& environment,
                         const Cancellation& cancel) {
  const query::Context context =
      query::OpenContext(services, access::Caller{.name = kOwnName}, environment, cancel);
  std::vector<catalog::Object> tables;
  TableOptions options{.is_routine = true};
  services.database.Read([&](db::Transaction& tx) {
    tables = ListMaintained(tx, environment);
    options.now_ms = catalog::ConfirmedTime(tx);
  });
  for (const catalog::Object& table : tables) {
    const TableReport report = MaintainTable(context, table, options);
    if (!report.error) continue;
    LogWarning(fmt::format("`{}` in `{}` was not maintained: {}", table.name, environment.name,
                           report.error->message));
  }
  ExpireDeletedTables(context, options);
  records::ExpireBadRows(context);
}

void MaintainRoot(const query::Services& services, const std::string& root,
                  const std::vector<catalog::Environment>& environments,
                  const Cancellation& cancel) {
  const auto store = services.stores.Open(root, cancel);
  if (auto lost = catalog::FindLostClaim(services.database, *store)) throw std::move(*lost);
  // This catches up on commits whose process died before it advanced the claim.
  catalog::AdvanceClaim(services.database, *store);
  for (const catalog::Environment& environment : environments) {
    if (environment.storage_root == root) MaintainEnvironment(services, environment, cancel);
  }
  const Collection collection = Collect(services, root, {}, cancel);
  for (const Damage& damage : collection.damage) LogWarning(Explain(damage, true).Render());
  LogDebug(fmt::format("maintenance deleted {} in {}", Count(collection.deleted.files, "file"),
                       store->Location("")));
  catalog::SweepArtifacts(services.database, *store, services.settings);
}

}  // namespace

std::vector<catalog::Object> ListMaintained(db::Transaction& tx,
                                            const catalog::Environment& environment) {
  std::vector<catalog::Object> objects = catalog::ListObjects(tx, environment);
  std::erase_if(objects, [](const catalog::Object& object) {
    return object.IsArtifact() || object.metadata_key.empty();
  });
  return objects;
}

std::vector<std::string> ListAbandonedRoots(db::Transaction& tx) {
  std::vector<std::string> roots = catalog::ListStorageRoots(tx);
  if (db::FindFact(tx, "first_root") == "") roots.emplace_back();
  for (const catalog::Environment& environment : catalog::ListEnvironments(tx))
    std::erase(roots, environment.storage_root);
  return roots;
}

Error Explain(const Damage& damage, bool is_visible) {
  if (is_visible && damage.is_transient) {
    return {ErrorKind::kStorage,
            fmt::format("no file was deleted, since a file of `{}` in `{}` couldn't be read: {}",
                        damage.table, damage.environment.name, damage.reason),
            "try again once the store can be read"};
  }
  if (!is_visible) {
    return {ErrorKind::kCorrupt,
            "no file was deleted, since another table in the same storage root can't be read",
            "an admin's `lakana table maintain` names it"};
  }
  return {ErrorKind::kCorrupt,
          fmt::format("no file was deleted, since the files of `{}` in `{}` can't all be known: {}",
                      damage.table, damage.environment.name, damage.reason),
          fmt::format("put that file back, or delete the table; or `lakana table restore` a whole "
                      "snapshot if need be, and expire the rest with `lakana table maintain {} "
                      "--env {} --keep-days 0 --keep-last 1`",
                      ShellWord(damage.table), ShellWord(damage.environment.name))};
}

Millis TimeToNextRound(const query::Services& services) {
  Millis wait{};
  services.database.Read(
      [&](db::Transaction& tx) { wait = ReadTimeToNextRound(tx, services.settings); });
  return wait;
}

bool ClaimRound(const query::Services& services) {
  if (TimeToNextRound(services) > Millis(0)) return false;
  return services.database.Write([&](db::Transaction& tx) {
    if (ReadTimeToNextRound(tx, services.settings) != Millis(0)) return false;
    db::SetFact(tx, "maintained_at", std::to_string(tx.Now()));
    return true;
  });
}

void DoRound(const query::Services& services, const Cancellation& cancel) {
  catalog::WitnessTime(services.database);
  std::vector<catalog::Environment> environments;
  const std::vector<std::string> abandoned = services.database.Read([&](db::Transaction& tx) {
    environments = catalog::ListEnvironments(tx);
    return ListAbandonedRoots(tx);
  });
  std::set<std::string> roots(abandoned.begin(), abandoned.end());
  for (const catalog::Environment& environment : environments)
    roots.insert(environment.storage_root);
  for (const std::string& root : roots) {
    try {
      MaintainRoot(services, root, environments, cancel);
    } catch (...) {
      const Error error = CurrentError();
      cancel.Check();
      // An abandoned root's owner may have removed it by hand.
      const bool is_abandoned = std::ranges::count(abandoned, root) > 0;
      (is_abandoned ? LogDebug : LogWarning)("maintenance: " + error.Render());
    }
  }
}

}  // namespace lakana::maintenance
