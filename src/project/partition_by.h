// An asset's `partition_by`, as far as it can be checked without its columns.
#pragma once

#include <string>
#include <vector>

#include "base/yaml.h"

namespace lakana::project {

// Each term in its plain spelling. Throws at the place of the one at fault.
std::vector<std::string> ReadPartitionBy(const YamlNode& node);

}  // namespace lakana::project
