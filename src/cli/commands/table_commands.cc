#include <fmt/format.h>

#include "api/messages/tables.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands/change_commands.h"
#include "cli/commands/maintenance_commands.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/lineage_view.h"

namespace lakana::cli {
namespace {

int ListDeletedTables(Session& session) {
  const auto tables = session.Call(api::kTablesListDeleted);
  return session.Finish(tables, [&] {
    TextTable listing({"name", "kind", "deleted (UTC)", "id"});
    for (const api::RecoverableTable& table : tables)
      listing.Add({table.name, table.kind, TimeCell(table.deleted_at), table.id.substr(0, 8)});
    Print(listing.Render());
  });
}

int ListTables(Session& session) {
  if (session.Has("deleted")) return ListDeletedTables(session);
  const auto tables = session.Call(api::kTablesList);
  return session.Finish(tables, [&] {
    TextTable listing({"name", "kind", "rows", "description"}, {2});
    for (const api::TableSummary& table : tables) {
      listing.Add({table.name, table.kind + (table.asset_removed ? " (asset removed)" : ""),
                   table.error ? "?" : CountCell(table.rows),
                   Split(table.description, '\n').front()});
    }
    Print(listing.Render());
  });
}

int Get(Session& session) {
  const auto table = session.Call(api::kTablesGet);
  return session.Finish(table, [&] {
    const api::TableSummary& summary = table.summary;
    std::string out;
    const auto fact = [&](const char* label, const std::string& value) {
      if (!value.empty())
        out +=
            fmt::format("{:<12} {}\n", label, ReplaceAll(value, "\n", "\n" + std::string(13, ' ')));
    };
    fact("name", summary.name);
    fact("kind", summary.kind);
    fact("description", summary.description);
    fact("owner", summary.owner);
    fact("tags", Join(summary.tags, ", "));
    fact("rows", CountCell(summary.rows));
    fact("sql", table.sql);
    if (summary.partition_by) fact("partitions", Join(*summary.partition_by, ", "));
    if (summary.snapshot_id) fact("snapshot", std::to_string(*summary.snapshot_id));
    fact("metadata", summary.metadata_location);
    TextTable columns({"column", "type", "description"});
    for (const auto& [name, type, description] : table.columns)
      columns.Add({name, type, description});
    Print(out + "\n" + columns.Render());
    if (summary.error) SayWarning(*summary.error);
  });
}

int CreateTable(Session& session) {
  const auto table = session.Call(api::kTablesCreate);
  return session.Finish(table, [&] {
    Print(fmt::format("Created {} with {}\n", table.summary.name,
                      Count(std::ssize(table.columns), "column")));
  });
}

int DescribeTable(Session& session) {
  if (!session.Has("text") && !session.Has("reset") && !session.Has("column")) return Get(session);
  const auto table = session.Call(api::kTablesDescribe);
  return session.Finish(table, [&] {
    const std::string what =
        (session.Has("column") ? "column " + session.Text("column") + " of " : "") +
        table.summary.name;
    Print(session.Has("reset") ? fmt::format("The description of {} is the project's again\n", what)
                               : fmt::format("Described {}\n", what));
  });
}

// Deleting doesn't require the right to read, so this falls back to the bare name.
std::string WhatIsDeleted(Session& session) {
  try {
    const api::TableSummary table = session.Call(api::kTablesGet).summary;
    return fmt::format("the {} {}{}", table.kind, table.name,
                       table.rows ? " with its " + Count(*table.rows, "row") : "");
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kForbidden) throw;
    return session.Text("name");
  }
}

// Returns a sentence on its readers and one on its policies, where it has any.
std::vector<std::string> DescribeDependents(const api::TableDependents& dependents,
                                            std::string_view is, std::string_view has) {
  std::vector<std::string> readers = dependents.readers;
  if (dependents.hidden_readers > 0)
    readers.push_back(Count(dependents.hidden_readers, "hidden reader"));
  std::vector<std::string> sentences;
  if (!readers.empty()) sentences.push_back(fmt::format("{} read by {}", is, Join(readers, ", ")));
  if (!dependents.policies.empty())
    sentences.push_back(fmt::format("{} {}", has, Join(dependents.policies, ", ")));
  return sentences;
}

int Delete(Session& session) {
  if (!session.Has("yes")) {
    const std::string what = WhatIsDeleted(session);
    std::string question;
    for (const std::string& sentence :
         DescribeDependents(session.Call(api::kTablesDependents), "It is", "It has")) {
      question += sentence + ". ";
    }
    session.Confirm(question.empty() ? fmt::format("Delete {}?", what)
                                     : fmt::format("This deletes {}. {}Go on?", what, question));
  }
  const auto table = session.Call(api::kTablesDelete);
  return session.Finish(table, [&] {
    if (session.Has("yes") && table.dependents) {
      for (const std::string& sentence : DescribeDependents(*table.dependents, "it was", "it had"))
        SayWarning({ErrorKind::kInvalid, sentence});
    }
    Print(fmt::format("Deleted {}\n", table.name));
  });
}

int RenameTable(Session& session) {
  const auto table = session.Call(api::kTablesRename);
  return session.Finish(table, [&] {
    for (const std::string& warning : table.warnings) SayWarning({ErrorKind::kInvalid, warning});
    Print(fmt::format("Renamed {} to {}\n", table.from, table.name));
  });
}

int UndropTable(Session& session) {
  const auto reply = session.Call(api::kTablesUndrop);
  return session.Finish(reply, [&] {
    std::vector<std::string> with;
    if (reply.grants > 0) with.push_back(Count(reply.grants, "grant"));
    if (reply.policies > 0)
      with.push_back(
          fmt::format("{} {}", reply.policies, reply.policies == 1 ? "policy" : "policies"));
    Print(fmt::format("Brought back {}{}{}\n", reply.table.name, with.empty() ? "" : ", with ",
                      Join(with, " and ")));
  });
}

int PruneTables(Session& session) {
  const auto pruned = session.CallConfirmed(api::kTablesPrune, {});
  return session.Finish(pruned, [&] {
    if (pruned.deleted.empty()) Print("Nothing to prune\n");
    for (const api::DeletedTable& table : pruned.deleted)
      Print(fmt::format("Deleted {}\n", table.name));
  });
}

int History(Session& session) {
  const auto snapshots = session.Call(api::kTablesHistory);
  return session.Finish(snapshots, [&] {
    TextTable table({"snapshot", "committed (UTC)", "operation", "added", "deleted", "rows"},
                    {3, 4, 5});
    for (const api::Snapshot& snapshot : snapshots) {
      table.Add({std::to_string(snapshot.snapshot_id), TimeCell(snapshot.committed_at),
                 snapshot.operation, CountCell(snapshot.added_rows),
                 CountCell(snapshot.deleted_rows), CountCell(snapshot.rows)});
    }
    Print(table.Render());
  });
}

int Lineage(Session& session) {
  const auto lineage = session.Call(api::kTablesLineage);
  return session.Finish(lineage, [&] {
    Print(RenderLineage(lineage, session.Has("downstream"), session.Has("filters")));
  });
}

}  // namespace

std::vector<Command> TableCommands() {
  const Option name = Required("NAME", "As `namespace.name`");
  const Option space = Optional("NAMESPACE", "Only those in or below this namespace");
  Option columns = Value("--columns", "NAME:TYPE,...", "Its columns");
  columns.required = true;
  return {
      {"table", "See and manage tables and views", "lakana table get gold.station_ranking"},
      {"table list",
       "List tables and views",
       "lakana table list gold",
       {space, Flag("--deleted", "List the deleted ones that `table undrop` can bring back")},
       ListTables},
      {"table get",
       "Show a table's description and columns",
       "lakana table get gold.station_ranking",
       {name},
       Get},
      {"table create",
       "Make an empty table",
       "lakana table create raw.orders --columns 'id:long,total:decimal(9,2)'",
       {name, columns},
       CreateTable},
      {"table describe",
       "Show a table, or set a description that overrides the project's",
       "lakana table describe raw.orders --column id --text 'Order number.'",
       {name, Value("--column", "NAME", "Describe this column instead"),
        Value("--text", "TEXT", "The description"),
        Flag("--reset", "Go back to the project's description")},
       DescribeTable},
      {"table rename",
       "Rename a table or a view, with its history, grants and policies",
       "lakana table rename raw.orders raw.web_orders",
       {name, Required("TO", "The new `namespace.name`")},
       RenameTable},
      {"table delete",
       "Delete a table or a view",
       "lakana table delete raw.orders --yes",
       {name, Yes()},
       Delete},
      {"table undrop",
       "Bring back a deleted table or view",
       "lakana table undrop raw.orders",
       {name, Value("--id", "ID", "Which one of that name (default: the last that was deleted)")},
       UndropTable},
      {"table prune",
       "Delete the tables and views whose asset was removed",
       "lakana table prune gold --yes",
       {space, Yes()},
       PruneTables},
      {"table history",
       "List a table's snapshots, newest first",
       "lakana table history raw.orders",
       {name},
       History},
      {"table acknowledge",
       "Accept a table's missing or older rows, so that `plan` stops listing it",
       "lakana table acknowledge silver.events",
       {name},
       AcknowledgeTable},
      RestoreCommand(),
      MaintainCommand(),
      {"table diff",
       "Compare a table with itself in another environment, or with a snapshot",
       "lakana table diff gold.orders --env trial --against-env prod --key id",
       {name, Value("--against-env", "NAME", "The environment that has the old rows"),
        Value("--snapshot", "ID", "The snapshot that has the old rows", Option::Type::kInteger),
        Value("--key", "COLUMN", "Match rows by this column, to find changed ones; repeatable",
              Option::Type::kTexts),
        Value("--samples", "N", "Rows to show of each kind (default: 5)", Option::Type::kInteger)},
       DiffTable},
      {"table lineage",
       "Draw what feeds a table, a view or an artifact",
       "lakana table lineage raw.orders --downstream --depth 2",
       {name, Value("--column", "NAME", "Follow this column, or a struct's `column.field`"),
        Flag("--filters", "With `--column`, also the columns that only filter, join or group rows"),
        Flag("--downstream", "Draw what it feeds instead"),
        Value("--depth", "N", "Go at most this many steps (default: all)", Option::Type::kInteger)},
       Lineage},
  };
}

}  // namespace lakana::cli
