// The materializations, which say what a run does with an asset's result.
#pragma once

#include <variant>

#include "project/materializations/history.h"
#include "project/materializations/incremental.h"
#include "project/materializations/merge.h"
#include "project/materializations/stateless.h"

namespace lakana::project {

template <IsMaterialization... Alternatives>
using OneMaterializationOf = std::variant<Alternatives...>;

// Messages list the alternatives in this order. The first is the default.
using Materialization = OneMaterializationOf<Table, View, Incremental, Merge, History, Artifact>;

}  // namespace lakana::project
