// The definitions of the system tables.
#pragma once

#include <cstdint>
#include <string_view>

namespace lakana::pgwire {

// Each source's columns start with `_`, and system_tables.cc lists them.
enum class RowSource : std::uint8_t {
  kNone,  // The table describes things that an instance doesn't have, such as indexes.
  kSession,
  kSettings,
  kTypes,
  kSchemas,
  kRelations,
  kViews,
  kColumns,
  kDescriptions,
  kClassNames,
  kTypeNames,
  kSchemaNames,
};

struct SystemTable {
  RowSource source;
  // The columns, with `;` between them, each as `name [type] [= value]`. The type defaults to that
  // of an oid, and the value to NULL.
  std::string_view columns;
  std::string_view condition = "true";
};

const SystemTable* FindSystemTable(std::string_view name);

}  // namespace lakana::pgwire
