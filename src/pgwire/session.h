// A client that has logged in: its prepared statements, its portals and its transaction.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pgwire/planner.h"
#include "pgwire/protocol/link.h"
#include "pgwire/session_control.h"
#include "pgwire/transaction.h"

namespace lakana::pgwire {

class Session {
 public:
  Session(Link& link, SessionControl& control, const query::Services& services, QuerySlots slots,
          SessionFacts facts);

  // Throws unless the client may query its environment.
  void Admit() const;
  // Answers messages until the client leaves. An error that it throws ends the session.
  void Serve();

 private:
  struct Statement {
    std::optional<SqlCommand> command;  // Empty if the text holds none.
    std::vector<Oid> types;
    std::optional<std::vector<Field>> fields;  // Set once the client has been told of them.
    std::size_t bytes = 0;
  };
  // A statement with its parameters. A cursor is a portal too.
  struct Portal {
    std::optional<SqlCommand> command;
    Formats formats;
    std::unique_ptr<Result> result;  // Set for a command that has a query.
    bool outlives_transaction = false;
  };

  ClientMessage Receive();
  void Handle(const QueryMessage& message);
  void Handle(const ParseMessage& message);
  void Handle(const BindMessage& message);
  void Handle(const DescribeMessage& message);
  void Handle(const ExecuteMessage& message);
  void Handle(const CloseMessage& message);
  void Report(Error error);
  void BecomeReady();

  void StartWork();
  Statement& StatementNamed(const std::string& name);
  std::shared_ptr<Portal> PortalNamed(const std::string& name) const;
  void AddPortal(const std::string& name, std::shared_ptr<Portal> portal);
  void ReleaseTransaction();
  std::optional<QueryText> QueryOf(const std::optional<SqlCommand>& command) const;
  std::shared_ptr<Portal> Bind(const Statement& statement,
                               const std::vector<Parameter>& parameters);
  // Returns null for a command that gives no rows.
  const std::vector<Field>* FieldsOf(const std::optional<SqlCommand>& command,
                                     const Result* result) const;
  void Execute(Portal& portal, std::optional<std::int64_t> most_rows);
  // Returns how many rows there were. Without `formats`, it only skips them.
  std::int64_t SendRows(Result& result, const Formats* formats,
                        std::optional<std::int64_t> most_rows);
  // Runs any command but a query, and returns its tag.
  std::string Run(Portal& portal);

  Link& link_;
  std::string& out_ = link_.output();
  SessionControl& control_;
  const Settings& settings_;
  SessionFacts facts_;
  Planner planner_;
  Transaction transaction_{facts_.variables};
  Planner::Cancel cancel_;
  Variables::Values reported_;
  std::map<std::string, Statement> statements_;
  std::map<std::string, std::shared_ptr<Portal>> portals_;
};

}  // namespace lakana::pgwire
