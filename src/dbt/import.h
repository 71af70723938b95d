// Turns a compiled dbt project into the files of a Lakana project.
//
// The SQL comes from dbt's manifest, so no Jinja is evaluated. Each template is only laid over its
// SQL, to find the variables and the incremental filters in it (jinja/alignment.h). The nodes are
// converted in the order of their graph, and each query is bound to learn its columns. Whatever
// isn't carried over exactly goes into the report.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dbt/database.h"
#include "dbt/manifest.h"
#include "dbt/report.h"

namespace lakana::dbt {

struct ImportedProject {
  // A table whose rows only dbt's database has: an outside table, or a snapshot's versions.
  struct Copy {
    std::string table;
    std::string query;  // In dbt's database.
  };
  // A table that should equal one of dbt's.
  struct Twin {
    std::string table;
    std::string relation;
    bool has_copied_rows = false;
  };

  std::map<std::string, std::string> files;  // By path. `lakana.yaml` has only the variables.
  std::vector<Copy> copies;
  std::vector<Twin> twins;
};

// `database` may be null. `destination` is where the files will be, and is absolute.
// REQUIRES: the working folder is the dbt project's.
ImportedProject Import(Manifest& manifest, Database* database,
                       const std::filesystem::path& destination, Report& report,
                       const Cancellation& cancel);

}  // namespace lakana::dbt
