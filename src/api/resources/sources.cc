#include "api/messages/sources.h"

#include <fnmatch.h>

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "api/resources/resources.h"
#include "base/settings.h"
#include "secrets/vault.h"
#include "sources/databases/snapshot.h"
#include "tasks/source_build.h"

namespace lakana::api {
namespace {

bool IsWantedTable(const sources::RemoteTable& table, const std::vector<std::string>& patterns) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return ::fnmatch(pattern.c_str(), table.name.c_str(), 0) == 0 ||
                  ::fnmatch(pattern.c_str(), sources::TableNameOf(table).c_str(), 0) == 0;
         });
}

SourceTable DescribeRemoteTable(sources::Snapshot& snapshot, const sources::RemoteTable& table) {
  SourceTable described{sources::TableNameOf(table), table.schema, table.name, table.comment,
                        table.primary_key};
  for (const sources::RemoteColumn& column : snapshot.Describe({described.table}))
    described.columns.push_back(
        {column.name, column.type.ToString(), column.type_name, column.comment});
  return described;
}

SourceCatalog ReadSourceCatalog(const Call& call, const SourceCatalogRequest& request) {
  sources::Connection connection;
  (request.is_file ? connection.file : connection.secret) = request.connection;
  if (!request.is_file) secrets::CheckName(request.connection, "a secret");
  const bool is_admin = call.database.Write([&](db::Transaction& tx) {
    access::Audit(tx, call.caller, "source.catalog", call.environment.name, request.connection);
    return access::IsAdmin(tx, call.caller);
  });
  const Cancellation timer(&call.cancel, call.settings.DefaultTimeout());
  const query::Context timed = call.Under(timer);
  SourceCatalog catalog;
  const auto describe = [&](sources::Snapshot& snapshot) {
    const std::vector<sources::RemoteTable> tables = snapshot.ListTables();
    for (const std::string& pattern : request.tables) {
      const auto matches = [&](const auto& table) { return IsWantedTable(table, {pattern}); };
      if (request.tables.size() > 1 && std::ranges::none_of(tables, matches))
        catalog.warnings.push_back(fmt::format("no table matches `{}`", pattern));
    }
    for (const sources::RemoteTable& table : tables) {
      if (!IsWantedTable(table, request.tables)) continue;
      try {
        catalog.tables.push_back(DescribeRemoteTable(snapshot, table));
      } catch (const Error& error) {
        if (error.kind != ErrorKind::kQuery) throw;
        catalog.warnings.push_back(fmt::format("skipped `{}`: {}", table.name, error.message));
      }
    }
  };
  tasks::WithReach(timed, [&](sources::Reach reach) {
    // The caller gets the reach that a deploy of their own would have.
    reach.needs_roots = reach.needs_roots || !is_admin;
    sources::Snapshot::Read(timed, connection, reach, describe);
  });
  return catalog;
}

}  // namespace

std::vector<Operation> SourceOperations() {
  return {{kSourcesCatalog, "POST /sources/catalog", OnEnvironment(access::Right::kUseSecret),
           ReadSourceCatalog}};
}

}  // namespace lakana::api
