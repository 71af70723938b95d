// Namespaces and environments.
#include <fmt/format.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

int ListNames(Session& session, std::string_view operation) {
  const Json items = session.Call(operation).body;
  return session.Finish(items, [&] {
    for (const Json& item : items) Print(Cell(item["name"]) + "\n");
  });
}

int Change(Session& session, std::string_view operation, std::string_view done) {
  const Json item = session.Call(operation).body;
  return session.Finish(item, [&] { Print(fmt::format("{} {}\n", done, Cell(item["name"]))); });
}

int DeleteNamespace(Session& session) {
  session.Confirm(fmt::format("Delete the namespace {}?", session.Text("name")));
  return Change(session, "namespaces.delete", "Deleted the namespace");
}

}  // namespace

std::vector<Command> CatalogCommands() {
  const Option space = Required("NAME", "Its parts joined by dots");
  return {
      {"ns", "See and manage namespaces", "lakana ns list"},
      {"ns create",
       "Make a namespace, and those above it",
       "lakana ns create sales.emea",
       {space},
       [](Session& session) {
         return Change(session, "namespaces.create", "Created the namespace");
       }},
      {"ns list",
       "List namespaces",
       "lakana ns list",
       {},
       [](Session& session) { return ListNames(session, "namespaces.list"); }},
      {"ns delete",
       "Delete an empty namespace",
       "lakana ns delete sales.emea --yes",
       {space, Yes()},
       DeleteNamespace},
      {"env", "See and make environments", "lakana env list"},
      {"env create",
       "Make an empty environment",
       "lakana env create prod && lakana run --env prod",
       {Required("NAME", "Its name")},
       [](Session& session) {
         return Change(session, "environments.create", "Created the environment");
       }},
      {"env list",
       "List environments",
       "lakana env list",
       {},
       [](Session& session) { return ListNames(session, "environments.list"); }},
  };
}

}  // namespace lakana::cli
