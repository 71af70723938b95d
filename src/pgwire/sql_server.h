// The SQL port: read-only queries over PostgreSQL's protocol, for BI tools and drivers.
//
// Each connection has a thread, which login.h starts and session.h continues. planner.h rewrites a
// query with sql/dialect.h, and then binds it as every other query is bound. result.h takes its
// rows from the engine a batch at a time, and values/ writes them. protocol/ knows only bytes.
#pragma once

#include <memory>
#include <string>

#include "base/files.h"
#include "pgwire/query_slots.h"
#include "query/context.h"

namespace lakana::pgwire {

struct SqlServerOptions {
  Fd listener;                  // It must not block.
  std::string tls_certificate;  // The certificate and the key are PEM text, or empty.
  std::string tls_key;
};

class SqlServer {
 public:
  SqlServer(query::Services services, QuerySlots slots, SqlServerOptions options);
  SqlServer(const SqlServer&) = delete;
  SqlServer& operator=(const SqlServer&) = delete;
  // Ends the sessions, and waits for them.
  ~SqlServer();

 private:
  class Door;
  std::unique_ptr<Door> door_;
};

}  // namespace lakana::pgwire
