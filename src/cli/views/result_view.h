// Shows or saves the rows that an operation gives.
#pragma once

#include <cstdint>
#include <string>

#include "api/messages/queries.h"
#include "cli/session.h"

namespace lakana::cli {

void ShowPreview(const api::QueryPreview& result);
// Says what the reader of a file skipped or assumed.
void SayNotes(const Omitted<std::vector<std::string>>& notes);

// Returns the format that `--format` or `--out` asks for. Throws if the rows can't go where the
// options say.
std::string CheckedResultFormat(const Session& session);

// Sends the response's file where `--out` says, or else to standard output.
void DeliverResult(const Session& session, const api::Response& response, std::int64_t rows);

}  // namespace lakana::cli
