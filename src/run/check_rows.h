// What a caller may learn of a check's findings. They came from what the run principal could read.
#pragma once

#include "query/bind.h"
#include "run/check_records.h"

namespace lakana::run {

// Whether the caller may read all that the check read, and no policy hides more of it from them
// than from the run. Only then are its count, its error and its stored rows theirs to see.
bool SeesAsTheRunDid(db::Transaction& tx, const query::Context& context, const CheckRecord& check);

struct BadRows {
  query::BoundQuery rows;
  bool checked_again = false;  // Under the caller's policies, on the snapshots that the run saw.
};

// Throws where the caller lacks a right, where their policies can't be applied to what the check
// saw, and when the rows are gone. REQUIRES: the check found rows.
BadRows BindBadRows(const query::Context& context, const CheckRecord& check);

}  // namespace lakana::run
