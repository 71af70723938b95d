// The functions that the rows of key_table.cc use. Each throws at the entry's place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "project/keys/key.h"

namespace lakana::project {

// These return a value that several keys may take.
std::string ReadProse(const YamlNode& entry, Findings& findings);
std::string ReadChoice(const YamlNode& entry, const Draft& draft);  // One of the key's `choices`.
std::int64_t ReadDuration(const YamlNode& entry);                   // In seconds.
std::int64_t ReadPositive(const YamlNode& entry);
std::vector<std::string> ReadColumnList(const YamlNode& entry);  // One column, or a list of them.

// These read one key into the draft.
void ReadColumnLineage(const YamlNode& entry, Draft& draft);  // REQUIRES: `inputs` has been read.
void ReadColumnName(const YamlNode& entry, Draft& draft);
// Reads the `columns` of an external table, each of which needs a type.
std::vector<ingest::ColumnType> ReadExternalColumns(const YamlNode& entry, Findings& findings);
void ReadColumnTexts(const YamlNode& entry, Draft& draft);
void ReadConnection(const YamlNode& entry, Draft& draft);
void ReadFileChoice(const YamlNode& entry, Draft& draft);
void ReadInputs(const YamlNode& entry, Draft& draft);
void ReadLookback(const YamlNode& entry, Draft& draft);
void ReadMaterialize(const YamlNode& entry, Draft& draft);
void ReadMemory(const YamlNode& entry, Draft& draft);
void ReadPartitionBy(const YamlNode& entry, Draft& draft);
void ReadRemoteTable(const YamlNode& entry, Draft& draft);
void ReadRetries(const YamlNode& entry, Draft& draft);
void ReadSecrets(const YamlNode& entry, Draft& draft);
void ReadSourcePath(const YamlNode& entry, Draft& draft);
void ReadTags(const YamlNode& entry, Draft& draft);
void ReadTimeout(const YamlNode& entry, Draft& draft);

// These check that a key goes with the asset's materialization.
void RefuseInArtifact(const YamlNode& entry, Draft& draft);
void RefuseInIncremental(const YamlNode& entry, Draft& draft);
void RequireFiles(const YamlNode& entry, Draft& draft);
void RequirePlainTable(const YamlNode& entry, Draft& draft);
// Only Python assets, and tables that keep their rows, refuse a result with other columns.
void RequireFixedSchema(const YamlNode& entry, Draft& draft);
// Refuses a key that belongs to other materializations than the asset's.
void RequireOwnKey(const YamlNode& entry, const Draft& draft);

// Returns the values that `materialize` takes in `place`.
std::vector<std::string> MaterializationNames(KeyPlaces place);

}  // namespace lakana::project
