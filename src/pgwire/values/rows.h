// Writes a result's rows in PostgreSQL's text and binary formats. No value is rounded.
#pragma once

#include <string>
#include <vector>

#include "engine/batch.h"
#include "engine/types/sql_type.h"
#include "pgwire/values/types.h"

namespace lakana::pgwire {

// Returns SQL that converts `value` to what PutRow expects for `to`, or `value` if it is that.
// REQUIRES: `to` is the wire type of `from`, or it is text, or `from` is an untyped NULL.
std::string ForWire(const std::string& value, const engine::SqlType& from, const WireType& to);

// Takes one row from `batch`, and appends it as a message. On failure, it appends nothing.
void PutRow(std::string& out, engine::Batch& batch, const std::vector<WireType>& types,
            const Formats& formats);

}  // namespace lakana::pgwire
