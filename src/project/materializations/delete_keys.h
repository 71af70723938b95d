// The keys by which a result deletes rows, which every materialization with a `unique_key` has.
#pragma once

#include "project/materializations/rules.h"
#include "write/deletes.h"

namespace lakana::project {

struct DeleteKeys {
  std::string delete_when;
  std::string on_missing;  // Empty for `keep`.
  bool allow_empty = false;

  static void Stored(auto& self, auto& store) {
    store.IfSet("delete_when", self.delete_when);
    store.IfSet("on_missing", self.on_missing);
    store.IfSet("allow_empty", self.allow_empty);
  }
  // Returns `needed`, and the keys that these need among themselves.
  std::vector<NeededKey> AddNeededKeys(std::vector<NeededKey> needed) const {
    if (allow_empty) needed.push_back({"on_missing", "allow_empty"});
    return needed;
  }
  write::Deletes ForWrite() const {
    using enum write::OnMissing;
    if (on_missing.empty()) return {delete_when};
    return {delete_when, allow_empty ? kDeleteEvenIfEmpty : kDelete};
  }
  bool operator==(const DeleteKeys& other) const = default;
};

}  // namespace lakana::project
