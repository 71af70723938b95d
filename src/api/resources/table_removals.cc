// Renames, deletes and prunes tables, and brings deleted ones back.
#include <algorithm>

#include <fmt/format.h>

#include "api/messages/tables.h"
#include "api/resources/resources.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/rename.h"
#include "catalog/security/policies.h"
#include "catalog/undrop.h"
#include "records/renames.h"
#include "records/table_uses.h"

namespace lakana::api {
namespace {

bool IsInNamespace(const std::string& name, const std::optional<std::string>& space) {
  return !space || FoldName(name).starts_with(FoldName(catalog::UnquoteName(*space)) + ".");
}

TableDependents FindDependents(const Call& call, const NameRequest& request) {
  TableDependents dependents;
  const catalog::Object object = call.database.Read([&](db::Transaction& tx) {
    catalog::Object found =
        catalog::GetObject(tx, call.caller, call.environment, catalog::UnquoteName(request.name));
    if (!call.Guard(tx).MayOnObject(access::Right::kManagePolicy, found.name)) return found;
    for (const catalog::Policy& policy : catalog::PoliciesOn(tx, found)) {
      dependents.policies.push_back(fmt::format(
          "the {}{} for {}", KindName(policy.kind),
          policy.column_name.empty() ? "" : " on " + policy.column_name, policy.subject_name));
    }
    return found;
  });
  records::Readers readers = records::FindReaders(call, object.name);
  dependents.readers = std::move(readers.names);
  dependents.hidden_readers = readers.hidden;
  return dependents;
}

DeletedTable DeleteNamed(db::Transaction& tx, const Call& call, const std::string& name) {
  const catalog::Object object = catalog::GetObject(tx, call.caller, call.environment, name);
  catalog::DropObject(tx, call.caller, call.environment, object);
  return {object.id, object.name, std::string(catalog::KindName(object.kind))};
}

DeletedTable DeleteTable(const Call& call, const NameRequest& request) {
  TableDependents dependents = FindDependents(call, request);
  DeletedTable deleted = call.database.Write([&](db::Transaction& tx) {
    return DeleteNamed(tx, call, catalog::UnquoteName(request.name));
  });
  deleted.dependents = std::move(dependents);
  return deleted;
}

RenamedTable RenameTable(const Call& call, const RenameTableRequest& request) {
  const std::string from = catalog::UnquoteName(request.name);
  const std::string to = catalog::UnquoteName(request.to);
  catalog::CheckTableName(to);
  records::Readers readers;
  if (FoldName(from) != FoldName(to)) readers = records::FindReaders(call, from);
  return call.database.Write([&](db::Transaction& tx) {
    catalog::RequireToRename(tx, call.caller, call.environment, from, to);
    const catalog::Object object = catalog::GetObject(tx, call.caller, call.environment, from);
    if (const auto other = catalog::FindObject(tx, call.environment, to);
        other && other->id != object.id) {
      throw catalog::NameHeld(*other);
    }
    RenamedTable reply{object.id, to, std::string(catalog::KindName(object.kind)), object.name};
    if (records::RenameTable(tx, call.caller, call.environment, object, to)) {
      reply.warnings.push_back(fmt::format(
          "`{}` is a deployed asset, so a run makes it again, unless you rename its file too",
          object.name));
    }
    for (const std::string& reader : readers.names)
      reply.warnings.push_back(fmt::format("`{}` still reads `{}`", reader, object.name));
    if (readers.hidden > 0) {
      reply.warnings.push_back(fmt::format("`{}` has {} that you can't see", object.name,
                                           Count(readers.hidden, "reader")));
    }
    return reply;
  });
}

RecoverableTable DescribeRecoverable(const catalog::Recoverable& dropped) {
  const catalog::Object& object = dropped.object;
  return {object.id, object.name, std::string(catalog::KindName(object.kind)), dropped.dropped_at};
}

std::vector<RecoverableTable> ListDeletedTables(db::Transaction& tx, const Call& call,
                                                const ListTablesRequest& request) {
  std::vector<RecoverableTable> tables;
  for (const auto& each : catalog::ListRecoverableBy(tx, call.caller, call.environment)) {
    if (IsInNamespace(each.object.name, request.namespace_))
      tables.push_back(DescribeRecoverable(each));
  }
  return tables;
}

UndroppedTable UndropTable(db::Transaction& tx, const Call& call, const UndropRequest& request) {
  const std::string name = catalog::UnquoteName(request.name);
  call.Guard(tx).RequireOnObject(access::Right::kDropTable, name);
  std::vector<std::string> names;
  for (const auto& each : catalog::ListRecoverableBy(tx, call.caller, call.environment)) {
    if (FoldName(names.emplace_back(each.object.name)) != FoldName(name) ||
        !each.object.id.starts_with(request.id.value_or(""))) {
      continue;
    }
    const catalog::Recovery recovery = catalog::Undrop(tx, call.caller, call.environment, each);
    return {DescribeRecoverable(each), recovery.grants, recovery.policies};
  }
  const std::string nearest = request.id ? "" : Suggest(name, names);
  throw Error(ErrorKind::kNotFound,
              fmt::format("no deleted table or view `{}`{} can be brought back", name,
                          request.id ? " with that id" : ""),
              nearest.empty() ? "`lakana table list --deleted` shows those that can" : nearest);
}

// Names a table for the question before a prune, with what would be lost or broken along with it.
std::string DescribePruned(const Call& call, const std::string& name,
                           const std::set<std::string>& all) {
  std::vector<std::string> notes;
  const TableDependents dependents = FindDependents(call, {name});
  for (const std::string& reader : dependents.readers) {
    if (!all.contains(FoldName(reader))) notes.push_back("read by " + reader);
  }
  if (dependents.hidden_readers > 0)
    notes.push_back(Count(dependents.hidden_readers, "hidden reader"));
  notes.insert(notes.end(), dependents.policies.begin(), dependents.policies.end());
  return notes.empty() ? name : fmt::format("{} ({})", name, Join(notes, "; "));
}

std::variant<PrunedTables, Confirmation> PruneTables(const Call& call,
                                                     const PruneRequest& request) {
  const std::set<std::string> removed = records::FindTablesOfRemovedAssets(call);
  std::vector<catalog::Object> tables = call.database.Read([&](db::Transaction& tx) {
    if (request.namespace_) {
      catalog::GetNamespace(tx, call.caller, call.environment,
                            catalog::UnquoteName(*request.namespace_));
    }
    std::vector<catalog::Object> all = catalog::ListObjects(tx, call.environment);
    std::erase_if(all, [&](const catalog::Object& object) {
      return !removed.contains(FoldName(object.name)) ||
             !IsInNamespace(object.name, request.namespace_) ||
             !call.Guard(tx).MayOnObject(access::Right::kDropTable, object.name);
    });
    return all;
  });
  if (tables.empty()) return PrunedTables();
  if (!request.confirmed) {
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const catalog::Object& table : tables)
      names.push_back(DescribePruned(call, table.name, removed));
    return Confirmation{fmt::format("Delete {}, whose {} removed?", Join(names, ", "),
                                    names.size() == 1 ? "asset was" : "assets were")};
  }
  return call.database.Write([&](db::Transaction& tx) {
    PrunedTables pruned;
    for (const catalog::Object& table : tables) {
      const auto now = catalog::FindObject(tx, call.environment, table.name);
      if (now && now->id == table.id && now->version == table.version)
        pruned.deleted.push_back(DeleteNamed(tx, call, table.name));
    }
    return pruned;
  });
}

}  // namespace

std::vector<Operation> TableRemovalOperations() {
  using enum access::Right;
  return {
      {kTablesDelete, "DELETE /environments/{environment}/tables/{name}", OnObject(kDropTable),
       DeleteTable},
      {kTablesDependents, "GET /environments/{environment}/tables/{name}/dependents",
       OnObject(kDropTable), FindDependents},
      {kTablesRename, "POST /environments/{environment}/tables/{name}/rename", OnObject(kDropTable),
       RenameTable},
      {kTablesListDeleted, "GET /environments/{environment}/deleted-tables", Somewhere(kDropTable),
       kReading<ListDeletedTables>},
      {kTablesUndrop, "POST /environments/{environment}/deleted-tables/{name}/undrop",
       OnObject(kCreateTable), kWriting<UndropTable>},
      {kTablesPrune, "POST /environments/{environment}/prunings", Somewhere(kDropTable),
       PruneTables},
  };
}

}  // namespace lakana::api
