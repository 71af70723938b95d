// Finds the table that a query means by a name without a namespace.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "engine/sql/parsed_query.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

class TableSearch {
 public:
  // When `FROM orders` may mean the table that the query belongs to. In silver/orders.sql it rarely
  // does, and in a check of that table it usually does.
  enum class Own : std::uint8_t { kLast, kFirst };

  TableSearch() = default;
  // It looks among the manifest's assets and external tables, and the `existing` tables.
  TableSearch(const Manifest& manifest, const std::vector<catalog::Object>& existing);

  // Looks in the namespace of the table `owner`, if there is one, and then along the search path.
  // Gives the query's tables the names that it finds, and returns those. Throws kQuery if a table
  // that the project doesn't know hides one that it does, since anybody may have made that one.
  engine::WholeNames Resolve(const std::string& owner, engine::ParsedQuery& query,
                             Own own = Own::kLast) const;
  // Whether Resolve would give an asset the same names as it once did.
  bool FindsAgain(const std::string& owner, const engine::WholeNames& names) const;

 private:
  // Returns the tables that the name may mean, best first.
  std::vector<std::string> Find(const std::string& owner, const std::string& name, Own own) const;

  std::vector<std::string> search_path_;
  std::map<std::string, std::string> names_;  // By FoldName.
  std::set<std::string> outside_;  // The names that the project neither builds nor declares.
};

}  // namespace lakana::project
