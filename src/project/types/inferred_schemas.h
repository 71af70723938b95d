// The columns that each name will have once the project has run, and queries bound against them.
// A query is spliced as in a run, except that each table becomes a SELECT of typed NULLs.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "engine/sql/file_column.h"
#include "engine/sql/spliced_sql.h"
#include "iceberg/metadata/metadata_columns.h"
#include "project/manifest/manifest.h"
#include "query/context.h"
#include "refresh/rules/analysis.h"

namespace lakana::project {

// How well the columns of a name, or of all of a query's inputs, are known.
struct Knowledge {
  std::string key;  // The same for the same columns. Empty if they are unknown.
  // Why they are unknown, or may turn out otherwise. Empty downstream of an error.
  std::string doubt;
  bool lasting = false;  // Whether no run will resolve the doubt, so that it isn't worth reporting.
  bool changing = false;  // Whether the next run changes them.
  // An upstream Python asset or source, whose columns from its last build are relied on.
  std::string trusted;
  bool is_source = false;  // Set for a source that may have no table yet.
};

struct Verdict {
  std::optional<std::vector<engine::Column>> columns;
  // The error has an offset into the query, or a place in a macro. With a `doubt`, it is only a
  // warning.
  std::optional<Error> error;
  std::string doubt;  // As in Knowledge. With neither columns nor an error, nothing was checked.
  engine::SplicedSql sql;
};

// A name for which nothing was set means the existing table or view. Thread-safe.
class InferredSchemas {
 public:
  // `existing` holds the objects that the caller may read.
  InferredSchemas(const query::Context& context, const std::vector<catalog::Object>& existing);

  // Type-checks any query. It reads no data.
  Verdict Check(const engine::ParsedQuery& query,
                engine::FileInStar file = engine::FileInStar::kHidden);

  // Says what automatic refresh can do for a query. REQUIRES: Check gives it columns.
  refresh::Capability CapabilityOf(const engine::ParsedQuery& query, refresh::LineFinder find_line);

  Knowledge Of(const std::vector<std::string>& names);
  // Returns all of a name's columns, if they are known.
  std::optional<std::vector<engine::Column>> ColumnsOf(const std::string& name);
  // A SELECT with the name's columns and no rows. REQUIRES: they are known.
  std::string Select(const std::string& name);
  // Whether it is a source's table, whose `_file` is left out of `*`.
  bool IsSource(const std::string& name);
  // A SELECT like that of Select, with the columns of the snapshot that `table.at` names. Throws if
  // there is none.
  std::string SelectPast(const engine::ParsedQuery& query,
                         const engine::TableReference& table) const;
  const catalog::Object* Existing(const std::string& name) const;
  // Returns the columns that an existing table has now. Throws if its metadata is damaged.
  iceberg::TableColumns ColumnsOf(const catalog::Object& object) const;
  // Reads the existing columns of the manifest's assets. Call it first, before any other thread has
  // this object.
  void ReadAhead(const Manifest& manifest);
  // Takes an existing table's columns to have their new names. Call it as early as ReadAhead.
  void RenameColumns(const std::string& name, const std::vector<iceberg::ColumnRename>& renames);

  // Forgets all that was set, and keeps what was read ahead. REQUIRES: no other call is running.
  void Clear() { entries_.clear(); }
  void SetUnknown(const std::string& name, Knowledge knowledge);
  // Gives `knowledge` its key.
  void SetTable(const std::string& name, const std::vector<iceberg::Field>& fields,
                Knowledge knowledge);
  // `parse` is called when a query first needs the view.
  void SetView(const std::string& name, std::function<engine::ParsedQuery()> parse,
               Knowledge knowledge);

 private:
  struct Entry;
  class Resolver;

  std::shared_ptr<Entry> Find(const std::string& name);
  void Describe(const std::string& name, const std::vector<iceberg::Field>& fields,
                Entry& entry) const;
  void Set(const std::string& name, std::shared_ptr<Entry> entry);

  const query::Context& context_;
  std::map<std::string, const catalog::Object*> existing_;
  std::map<const catalog::Object*, std::optional<iceberg::TableColumns>> read_ahead_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;  // Guarded by mutex_.
};

}  // namespace lakana::project
