// Chooses a column's type from the profile of its values.
#pragma once

#include <optional>
#include <string>

#include "ingest/reading.h"
#include "ingest/values/column.h"
#include "ingest/values/profile.h"

namespace lakana::ingest {

// How the file as a whole writes numbers and dates, which settles a column that can't tell.
struct Conventions {
  // Records the conventions that one column proves.
  void Learn(const Profile& profile, const std::optional<WantedType>& wanted);

  char delimiter = 0;  // 0 in JSON and in a sheet.
  bool decimal_points = false;
  bool decimal_commas = false;
  bool day_first = false;
  bool month_first = false;
};

// The narrowest ordinary type that holds every value exactly, unless one is `wanted`. Notes what
// may surprise, and throws where the values have two meanings.
Column InferColumn(Reading& reading, const Conventions& conventions, const Profile& profile,
                   std::string name, const std::optional<WantedType>& wanted, bool nested = false);

}  // namespace lakana::ingest
