// Whole tables and views, as of one moment, as files that other programs open.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "catalog/descriptions.h"
#include "query/results.h"

namespace lakana::query {

struct ExportedTable {
  std::string name;
  catalog::Descriptions descriptions;
  // The export fills in the members below.
  std::int64_t rows = 0;
  std::string file;  // Set only by an export to a folder.
};

// Each makes `path`, which lies in the scratch folder.
void ExportToDatabase(const Context& context, std::vector<ExportedTable>& tables,
                      const std::filesystem::path& path);
void ExportToWorkbook(const Context& context, std::vector<ExportedTable>& tables,
                      const std::filesystem::path& path);
void ExportToFolder(const Context& context, std::vector<ExportedTable>& tables,
                    ExportOptions options, const std::filesystem::path& path);

}  // namespace lakana::query
