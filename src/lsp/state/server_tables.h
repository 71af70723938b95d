// A server's tables, as empty stand-ins in a scratch instance. It asks only what the SQL shell's
// completion does, under the user's own rights, and sends none of the project's text.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/schema.h"
#include "query/context.h"
#include "server/remote.h"

namespace lakana::lsp {

class ServerTables {
 public:
  // The stand-ins go in the environment of `scratch`, which has the name of the server's.
  ServerTables(server::Remote remote, const query::Context& scratch)
      : remote_(std::move(remote)), scratch_(scratch) {}

  // Lists the tables again, and drops the stand-ins of those that are gone.
  void List();
  // Makes or renews the stand-in of each listed table that is `wanted`.
  void Fetch(const std::function<bool(const std::string& name)>& wanted);
  // Returns whether any stand-in has changed since the last call.
  bool TakeChange() { return std::exchange(has_changed_, false); }

  std::vector<std::string> Names() const;

 private:
  struct Entry {
    std::string version;  // Where its metadata is. Empty for a view, which may change unseen.
    bool is_current = false;
    std::vector<iceberg::Field> fields;  // The columns of its local stand-in table, if any.
  };

  Json Ask(std::string_view operation, const Json& parameters) const;
  void FetchOne(const std::string& name, Entry& entry);
  void Replace(const std::string& name, Entry& entry, std::vector<iceberg::Field> fields);

  const server::Remote remote_;
  const query::Context& scratch_;
  std::map<std::string, Entry> tables_;
  bool has_changed_ = false;
};

}  // namespace lakana::lsp
