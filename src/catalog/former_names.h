// The names that tables and columns had before they were renamed. A write records its inputs by
// name too, so policies need these to reach the copies that were made before.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "catalog/objects.h"

namespace lakana::catalog {

// Maps each folded name to the time when it was given up.
using FormerNames = std::map<std::string, std::int64_t>;
// By the folded names that a table and its column have now. The column "" is the table itself.
using AllFormerNames = std::map<std::pair<std::string, std::string>, FormerNames>;

AllFormerNames ListFormerNames(db::Transaction& tx, const std::string& environment_id);
bool HadName(db::Transaction& tx, const Environment& environment, const std::string& table,
             const std::string& former_name);

void NoteTableRename(db::Transaction& tx, const Environment& environment, const std::string& from,
                     const std::string& to);
void NoteColumnRenames(db::Transaction& tx, const Environment& environment,
                       const std::string& table, const std::vector<iceberg::ColumnRename>& renames);
// Adds all those of `from` to those of `to`.
void CopyFormerNames(db::Transaction& tx, const Environment& from, const Environment& to);

}  // namespace lakana::catalog
