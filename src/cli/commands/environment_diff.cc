// `env diff`, which is a `table diff` of each table that the two environments don't share.
#include <map>

#include <fmt/format.h>

#include "api/messages/changes.h"
#include "api/messages/tables.h"
#include "base/text.h"
#include "cli/commands/change_commands.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

struct ComparedTable {
  std::string name;
  std::string change;  // `added`, `removed`, `changed`, or `unknown` if there is an error.
  std::optional<std::int64_t> added_rows;
  std::optional<std::int64_t> removed_rows;
  std::vector<query::ColumnChange> columns;
  std::optional<Error> error;
};

struct EnvironmentDiff {
  std::string old_environment;
  std::string new_environment;
  std::int64_t same = 0;
  std::vector<ComparedTable> tables;
};

struct BothSides {
  std::optional<api::TableSummary> before;
  std::optional<api::TableSummary> after;
};

// Returns nothing if the table is the same in both. The session is in the new environment.
std::optional<ComparedTable> CompareTable(Session& session, const BothSides& sides) {
  const auto& [before, after] = sides;
  if (!before) return ComparedTable{after.value().name, "added", after.value().rows};
  if (!after) return ComparedTable{before->name, "removed", std::nullopt, before->rows};
  if (!after->metadata_location.empty() && after->metadata_location == before->metadata_location)
    return std::nullopt;
  try {
    const query::Differences diff =
        session
            .Call(api::kTablesDiff,
                  {.name = after->name, .against_env = session.Text("old"), .samples = 0})
            .differences;
    if (diff.added == 0 && diff.removed == 0 && diff.schema.empty()) return std::nullopt;
    return ComparedTable{after->name, "changed", diff.added, diff.removed, diff.schema};
  } catch (const Error& error) {
    session.interrupt().Check();
    return ComparedTable{.name = after->name, .change = "unknown", .error = error};
  }
}

void ShowEnvironmentDiff(const EnvironmentDiff& diff) {
  TextTable listing({"table", "change", "rows added", "rows removed", "columns"}, {2, 3});
  for (const ComparedTable& table : diff.tables) {
    std::vector<std::string> columns;
    for (const query::ColumnChange& column : table.columns)
      columns.push_back(column.column + " " + column.change);
    listing.Add({table.name, table.change, CountCell(table.added_rows),
                 CountCell(table.removed_rows), Join(columns, ", ")});
    if (table.error) SayError(*table.error);
  }
  if (!diff.tables.empty()) Print(listing.Render());
  Say(fmt::format("From {} to {}: {} different, {} the same", diff.old_environment,
                  diff.new_environment, WithThousands(std::ssize(diff.tables)),
                  WithThousands(diff.same)));
}

}  // namespace

int DiffEnvironments(Session& session) {
  EnvironmentDiff diff{session.Text("old"), session.Text("new")};
  std::map<std::string, BothSides> tables;
  for (const auto& [environment, side] : {std::pair(diff.old_environment, &BothSides::before),
                                          std::pair(diff.new_environment, &BothSides::after)}) {
    session.SetText("env", environment);
    for (const api::TableSummary& table : session.Call(api::kTablesList))
      tables[FoldName(table.name)].*side = table;
  }
  for (const auto& [key, sides] : tables) {
    if (auto different = CompareTable(session, sides)) diff.tables.push_back(std::move(*different));
  }
  diff.same = std::ssize(tables) - std::ssize(diff.tables);
  session.Finish(EncodeJson(diff), [&] { ShowEnvironmentDiff(diff); });
  for (const ComparedTable& table : diff.tables) {
    if (table.error)
      throw Error(table.error->kind, fmt::format("`{}` couldn't be compared", table.name));
  }
  return session.Has("exit_code") && !diff.tables.empty() ? 1 : 0;
}

}  // namespace lakana::cli
