// The database's schema, as numbered steps.
#pragma once

#include "db/database.h"

namespace lakana::db {

// Applies the steps that are missing, in one transaction.
void Migrate(Database& database);

}  // namespace lakana::db
