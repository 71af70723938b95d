// What is known about a table whose rows accumulate from run to run, and so may differ from what a
// rebuild would give: which code built them, and which rows the runs passed over. It is stored
// with the asset's build, so it follows clones, promotions and atomic runs.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/reflection/json_codec.h"
#include "records/build_records.h"
#include "records/last_build.h"
#include "write/passed_over.h"

namespace lakana::tasks {

// The name of the build fact in which an Accumulation is stored.
inline constexpr const char* kAccumulationFact = "accumulation";

struct MissingRows {
  std::int64_t at_least = 0;  // 0 if there is only evidence that some are missing.
  std::string fingerprint;
  bool is_acknowledged = false;
  std::optional<Period> period;  // Set if a backfill of it would get them all.
};

struct Accumulation {
  // The CodeOfRows that built every row. Empty if the rows came from several versions.
  std::string rows_code;
  std::string last_code;  // The CodeOfRows of the last build.
  // The CodeOfRows under which a user last accepted the rows of older code.
  std::string acknowledged_code;
  write::InputSnapshots inputs;
  std::optional<MissingRows> missing;
  // The hashes of the inputs' policies that every row was built under, or that a user confirmed.
  std::set<std::string> policies;
  bool is_history = false;

  // Whether rows were built by other code than `code`, and nobody has accepted that.
  bool HasOlderRows(const std::string& code) const {
    return rows_code != code && acknowledged_code != code;
  }
  // Records the rows that a run passed over. Returns a warning for the run, if one is needed.
  std::optional<std::string> NotePassedOver(const write::PassedOver& passed,
                                            const catalog::Environment& environment,
                                            const project::Asset& asset);
  // Records that a period was rebuilt, so that it lacks no rows.
  void NoteBackfill(const Period& period);
  // Records a write that `code` made.
  void NoteWrite(const std::string& code, const write::StagedWrite& write);
};

std::string WriteAccumulation(const Accumulation& accumulation);
std::optional<Accumulation> ReadAccumulation(const records::Facts& facts);

// Whether a run of the asset builds on its table's rows: it appends, merges or reads its own table.
bool Accumulates(const project::Asset& asset);

// A hash of what decides the values of the asset's rows: its code, macros and variables. A `--var`
// value, such as the day to load, is an input of one run and doesn't count as a code change.
std::string CodeOfRows(const project::Manifest& manifest, const project::Asset& asset);

// Returns the Accumulation stored with `build`. If there is none, assumes that the code in the
// build's manifest built every row, or the code in `manifest` if that one is unavailable.
Accumulation AccumulationOf(const std::optional<records::BuildRecord>& build,
                            const project::Manifest& manifest, const project::Asset& asset,
                            records::Manifests& manifests);

// Whether a run of `asset` would replace rows that accumulated in `table`, by earlier versions of
// the asset or by appends outside any run.
bool DiscardsAccumulatedRows(const query::Context& context, const project::Asset& asset,
                             const catalog::Object& table,
                             const std::optional<records::BuildRecord>& build,
                             records::Manifests& manifests);
// Returns the command that backfills `period`, or that rebuilds the asset if no backfill can.
std::string RepairCommand(const catalog::Environment& environment, const project::Asset& asset,
                          const std::optional<Period>& period);
// The error for a run that would discard accumulated rows and isn't a full refresh.
Error RefusalToDiscard(const catalog::Environment& environment, const project::Asset& asset);
// The error for a run that would keep a history's rows, but drop the columns that date them.
Error RefusalToEndHistory(const catalog::Environment& environment, const project::Asset& asset);

// One way in which a table differs from a rebuild, or a run would lose its rows.
struct TableNotice {
  std::string asset;
  std::string kind;  // `missing_rows`, `older_code` or `discards_rows`.
  std::string message;
  std::string hint;
  // Set if the count is known and the caller may count the table's rows.
  std::optional<std::int64_t> rows;
  // The period whose backfill gets the missing rows, if the hint names one.
  Omitted<std::string> from;
  Omitted<std::string> to;
};

std::vector<TableNotice> FindTableNotices(const query::Context& context,
                                          const project::Manifest& manifest);

// Accepts the table as it is, until more rows are passed over or the code changes again. Returns
// the kinds of the notices that this cleared.
std::vector<std::string> Acknowledge(db::Transaction& tx, const catalog::Environment& environment,
                                     const std::string& asset);

}  // namespace lakana::tasks
