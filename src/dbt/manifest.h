// dbt's `manifest.json`: the nodes of a compiled project, each with the table that it becomes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "dbt/report.h"

namespace lakana::dbt {

// dbt leaves out some keys and sets others to null. These three treat both alike.
const Json& At(const Json& object, std::string_view key);
std::string TextAt(const Json& object, std::string_view key);
// Returns a list of texts, or a single text as a list.
std::vector<std::string> TextsAt(const Json& object, std::string_view key);

struct Node {
  enum class Kind : std::uint8_t { kSeed, kSnapshot, kModel, kSource, kTest };

  Kind kind = Kind::kModel;
  std::string id;
  Json json;
  std::string file;                 // Its file, from the dbt project's folder.
  std::string relation;             // How compiled SQL names it.
  std::string table;                // Its `namespace.name` here. Empty for a test.
  std::vector<std::string> inputs;  // The ids of the nodes that it reads.
  bool is_alias = false;            // Whether it is a source that names another node's table.

  const Json& config() const { return At(json, "config"); }
  // Returns an entry of `meta`, wherever this version of dbt keeps it.
  const Json& Meta(std::string_view key) const;
};

class Manifest {
 public:
  // Throws kNotFound if `file` is missing, and kInvalid if it isn't the whole, current project.
  Manifest(std::filesystem::path folder, const std::filesystem::path& file, Report& report);

  const std::filesystem::path& folder() const { return folder_; }
  const Json& json() const { return json_; }
  std::filesystem::file_time_type written_at() const { return written_at_; }
  std::string ProjectName() const { return TextAt(At(json_, "metadata"), "project_name"); }
  std::string Adapter() const { return TextAt(At(json_, "metadata"), "adapter_type"); }
  // The database that most of the project's tables are in.
  std::string Database() const;

  // Each node comes after those that it reads.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node* Find(const std::string& id) const;
  // By RelationKey.
  const std::map<std::string, const Node*>& relations() const { return relations_; }

  // Returns the file of any entry of the manifest, from the project's folder.
  std::string FileOf(const Json& entry) const;
  // Whether the package comes with dbt or with its adapter.
  bool IsBuiltIn(const std::string& package) const;
  // Returns a name that is like `wanted`, that no table has yet, and that files may have.
  std::string ReserveTable(const std::string& schema, const std::string& wanted);

 private:
  void ReadNodes();
  void AddFilesAsSources();
  void NameTables(Report& report);
  void SortNodes();

  std::filesystem::path folder_;
  Json json_;
  std::filesystem::file_time_type written_at_;
  std::vector<Node> nodes_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, const Node*> relations_;
  std::set<std::string> folded_tables_;
};

// Returns a relation's text without spaces, which is how it is recognized in SQL.
std::string RelationKey(std::string_view relation);

// Returns a name that is safe as one part of a table's name and of a path.
std::string SafeName(std::string_view name);

}  // namespace lakana::dbt
