// A table's specs: from `partition_by` to a spec, and from one spec to the next.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/transform.h"

namespace lakana::iceberg {

// An item of `partition_by`.
struct PartitionTerm {
  Transform transform;
  std::string column;

  // `region`, `"odd (name)"`, `day(ts)`, `bucket(16, id)`. Throws kInvalid.
  static PartitionTerm Parse(std::string_view text);
  std::string ToString() const;
};

// Also throws kInvalid if one of them makes another useless, or if they are too many.
std::vector<PartitionTerm> ParsePartitionBy(const std::vector<std::string>& texts);

// The fields, with no ids yet. Throws kQuery if a column is missing, or of a type that its
// transform doesn't take.
std::vector<PartitionField> ResolvePartitionBy(const std::vector<std::string>& texts,
                                               const std::vector<Field>& columns);

// The default spec, as `partition_by` would give it.
std::vector<std::string> DescribePartitioning(const TableMetadata& table);

// Finds or adds the spec with these fields, and returns its id. Their ids are ignored: a field
// keeps the one that it had in an earlier spec. No name clashes with one of `columns`.
int AddSpec(TableMetadata& table, std::vector<PartitionField> fields,
            const std::vector<Field>& columns);

// Takes from the default spec the fields whose column is not among `columns`. Returns their names.
std::vector<std::string> FitDefaultSpec(TableMetadata& table, const std::vector<Field>& columns);

// Whether `columns` has the source of each field.
bool FitsColumns(const PartitionSpec& spec, const std::vector<Field>& columns);

// Throws kCorrupt if the table has none of that id.
const PartitionSpec& SpecOf(const TableMetadata& table, int id);

// Throws kInvalid if we can't write under it.
Transform TransformOf(const PartitionField& field, const Type& source);

// In the current schema, or else in the latest that has it. Null if none does.
const Field* FindAnyColumn(const TableMetadata& table, int id);

// From a column of the table down through structs to that field. Empty if none leads there.
std::vector<const Field*> PathTo(const std::vector<Field>& columns, int id);

}  // namespace lakana::iceberg
