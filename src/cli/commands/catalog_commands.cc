// Namespaces and environments.
#include <fmt/format.h>

#include "api/messages/environments.h"
#include "api/messages/tables.h"
#include "cli/command.h"
#include "cli/commands/change_commands.h"
#include "cli/commands/maintenance_commands.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/named_items.h"

namespace lakana::cli {
namespace {

int DeleteNamespace(Session& session) {
  session.Confirm(fmt::format("Delete the namespace {}?", session.Text("name")));
  return ChangeItem(session, api::kNamespacesDelete, "Deleted the namespace");
}

int ListEnvironments(Session& session) {
  const auto items = session.Call(api::kEnvironmentsList);
  return session.Finish(items, [&] {
    for (const api::Environment& item : items)
      Print(item.name + (item.protected_ ? " (protected)\n" : "\n"));
  });
}

int DeleteEnvironment(Session& session) {
  session.Confirm(fmt::format("Delete the environment {}, with all its tables, deploys and runs?",
                              session.Text("name")));
  return ChangeItem(session, api::kEnvironmentsDelete, "Deleted the environment");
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
         return ChangeItem(session, api::kNamespacesCreate, "Created the namespace");
       }},
      {"ns list",
       "List namespaces",
       "lakana ns list",
       {},
       [](Session& session) { return ListNames(session, api::kNamespacesList); }},
      {"ns delete",
       "Delete an empty namespace",
       "lakana ns delete sales.emea --yes",
       {space, Yes()},
       DeleteNamespace},
      {"env", "See and manage environments", "lakana env list"},
      {"env create",
       "Make an environment: empty, or a clone of another",
       "lakana env create prod && lakana run --env prod",
       {Required("NAME", "Its name"),
        Value("--from", "OTHER", "Clone this environment, without copying its data"),
        Value("--storage-root", "URL",
              "Where its files go: s3://BUCKET/PREFIX, or an absolute path")},
       [](Session& session) {
         return ChangeItem(session, api::kEnvironmentsCreate,
                           session.Has("from") ? "Cloned " + session.Text("from") + " as"
                                               : "Created the environment");
       }},
      {"env list", "List environments", "lakana env list", {}, ListEnvironments},
      {"env diff",
       "Compare all the tables and views of two environments",
       "lakana env diff prod trial --exit-code",
       {Required("OLD", "The environment that has the old rows"),
        Required("NEW", "The environment that has the new rows"),
        Flag("--exit-code", "Exit with 1 if anything differs")},
       DiffEnvironments},
      {"env delete",
       "Delete an environment, and all that it holds",
       "lakana env delete staging --yes",
       {Required("NAME", "Its name"), Yes()},
       DeleteEnvironment},
      {"env promote",
       "Publish a clone's changed tables and its deployment to its source",
       "lakana env promote trial prod",
       {Required("FROM", "The clone"), Required("TO", "The environment that it was cloned from"),
        Yes()},
       PromoteEnvironment},
      {"env protect",
       "Protect an environment, so that only runs can write in it",
       "lakana env protect prod",
       {Required("NAME", "Its name")},
       [](Session& session) {
         return ChangeItem(session, api::kEnvironmentsProtect, "Protected");
       }},
      {"env unprotect",
       "Allow manual writes in an environment again",
       "lakana env unprotect prod",
       {Required("NAME", "Its name")},
       [](Session& session) {
         return ChangeItem(session, api::kEnvironmentsUnprotect, "Lifted the protection of");
       }},
      {"storage", "Manage storage roots", "lakana storage adopt"},
      AdoptStorageCommand(),
  };
}

}  // namespace lakana::cli
