// The errors that a caller must recognize. Add a code here when a caller needs one, rather than
// reading the message. Their numbers are never stored or sent to clients, so they may change.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace lakana {

enum class ErrorCode : std::uint8_t {
  kNone,

  // The subject of these errors is a column.
  kMissingColumn,   // A query names a column that its tables don't have.
  kBadColumnName,   // A result's column has a name that is reserved or is used twice.
  kUnstorableType,  // No table can store the column's type.
  kUntypedColumn,   // The column holds only NULLs, and so it has no type.

  // A key of an asset doesn't fit its result. The subject is `KEY=COLUMN`, or `KEY=` if the whole
  // value is at fault.
  kBadSetting,
  kUnconfirmedCommit,  // The kind is kOutcomeUnknown. The subject is its cause's `type` in JSON.
  kBrokenPipe,         // Nobody reads the output any more. The subject is the output's name.
  kSqlState,           // An error of the SQL port. The subject is its SQLSTATE.

  // These errors have no subject.
  kSyntax,           // SQL can't be parsed.
  kNotAQuery,        // A statement would change something, where only a query is allowed.
  kUnknownFunction,  // SQL names a function or a type that doesn't exist.
  kBadCast,          // A value can't be converted to a type.
  kOutOfRange,       // A computed number doesn't fit its type.
  kDivisionByZero,
  kUnstorableValue,     // A value doesn't fit the type of its column.
  kUnknownVariable,     // The project declares no such variable.
  kTableFunction,       // A query calls a table function that isn't allowed.
  kMisplacedAggregate,  // An aggregate function is called where SQL allows none.
  kUndecodable,         // DuckDB can't decode some bytes, which may be those of a damaged file.
  kCantOpen,            // A file or an object can't be opened for reading or writing.
  kOutsideSourceRoots,  // A source's files aren't under LAKANA_SOURCES__ROOTS.
  kUnlistedHost,        // A source's server isn't in LAKANA_SOURCES__HOSTS.
  kJoinedPatterns,      // A selection has several patterns in one string.
  kMissingGitRef,       // A remote repository has no such branch, tag or commit.
  kUnknownHost,         // A host name can't be resolved.
  kUnconfirmedLoss,     // A task would lose rows unless that is confirmed. This one is stored.
  kBadCertificate,      // A server's TLS certificate can't be verified.
};

}  // namespace lakana
