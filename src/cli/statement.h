// Sends a statement that the user typed or saved, with what it needs of the project's files.
#pragma once

#include <string>

#include "cli/session.h"

namespace lakana::cli {

struct Statement {
  std::string text;
  std::string path;  // What errors call it, if it came from a file.
};

// Whether an argument is a file's name rather than a query.
bool NamesSqlFile(const std::string& argument);
Statement ReadSqlFile(const std::string& path);

// Makes the statement and its project the session's arguments.
void SetStatement(Session& session, const Statement& statement);

// Returns what `call` does, after SetStatement.
auto WithScope(Session& session, const Statement& statement, const auto& call) {
  SetStatement(session, statement);
  try {
    return call();
  } catch (Error& error) {
    if (error.location && error.location->path == "query" && !statement.path.empty())
      error.location->path = statement.path;
    throw;
  }
}

// Prints the first rows, or delivers them all if the arguments ask for a format or a file.
int ShowStatement(Session& session, const Statement& statement);

}  // namespace lakana::cli
