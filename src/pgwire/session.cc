#include "pgwire/session.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/log.h"
#include "base/overloaded.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {
namespace {

constexpr size_t kMostPortals = 32;
constexpr size_t kMostStatements = 10'000;
constexpr size_t kMostStatementBytes = 32 << 20;

template <typename Alternative>
const Alternative* CommandAs(const std::optional<SqlCommand>& command) {
  return command ? std::get_if<Alternative>(&*command) : nullptr;
}

}  // namespace

Session::Session(Link& link, SessionControl& control, const query::Services& services,
                 QuerySlots slots, SessionFacts facts)
    : link_(link),
      control_(control),
      settings_(services.settings),
      facts_(std::move(facts)),
      planner_(services, slots, control.token(), facts_) {}

void Session::Admit() const { planner_.Admit(control_.life()); }

// A query that waits for its client holds memory in the engine, so that wait has a limit.
ClientMessage Session::Receive() {
  const bool holds_query = std::ranges::any_of(portals_, [](const auto& entry) {
    return entry.second->result && entry.second->result->IsRunning();
  });
  const Cancellation wait(&control_.life(),
                          holds_query ? std::optional(settings_.query_timeout) : std::nullopt);
  try {
    return link_.Receive(settings_.server_max_body_bytes, wait);
  } catch (const Error&) {
    if (!wait.TimedOut()) throw;
  }
  throw SqlError(sqlstate::kIdleInTransactionTimeout,
                 "a cursor or a portal was left unread for too long",
                 "close it sooner, or raise LAKANA_QUERY_LIMITS__TIMEOUT_SECONDS");
}

void Session::Serve() {
  BecomeReady();
  // After an error in the extended protocol, messages are dropped until the next Sync.
  for (bool is_skipping = false, is_ready = true;; link_.FlushIfFull(control_.life())) {
    const ClientMessage message = Receive();
    if (std::holds_alternative<TerminateMessage>(message)) return;
    const bool is_simple = std::holds_alternative<QueryMessage>(message);
    const bool is_sync = std::holds_alternative<SyncMessage>(message);
    if (std::exchange(is_ready, is_simple || is_sync)) control_.StartRequest();
    if (is_skipping && !is_sync) continue;
    is_skipping = false;
    try {
      MatchVariant(
          message, [](const SyncMessage&) {}, [](const TerminateMessage&) {},
          [&](const FlushMessage&) { link_.Flush(control_.life()); },
          [](const PasswordMessage&) {
            throw SqlError(sqlstate::kProtocolViolation, "the client has already logged in");
          },
          [&](const auto& request) { Handle(request); });
    } catch (const std::exception&) {
      Report(CurrentError());
      is_skipping = !is_simple;
    }
    if (is_simple || is_sync) BecomeReady();
  }
}

void Session::Report(Error error) {
  if (control_.life().Stopped() || error.kind == ErrorKind::kUnauthenticated)
    throw std::move(error);
  if (error.kind == ErrorKind::kCancelled) error.message = "the statement was cancelled";
  if (error.kind == ErrorKind::kTimeout) {
    error.hint =
        "make it do less, or raise `statement_timeout` or LAKANA_QUERY_LIMITS__TIMEOUT_SECONDS";
  }
  if (error.kind == ErrorKind::kInternal) LogWarning(EscapeControls("SQL port: " + error.message));
  transaction_.Fail();
  portals_.erase("");
  PutError(out_, Severity::kError, error);
  link_.Flush(control_.life());
}

void Session::BecomeReady() {
  if (!transaction_.IsOpen()) {
    transaction_.Commit();
    ReleaseTransaction();
  }
  for (auto& [name, value] : facts_.variables.Reported()) {
    const auto [known, is_new] = reported_.try_emplace(name, value);
    if (is_new || std::exchange(known->second, value) != value)
      PutParameterStatus(out_, name, value);
  }
  PutReady(out_, transaction_.status());
  link_.Flush(control_.life());
}

void Session::StartWork() {
  cancel_ = control_.StartWork(
      std::min(settings_.query_timeout, facts_.variables.TimeoutSeconds().value_or(INT64_MAX)));
}

Session::Statement& Session::StatementNamed(const std::string& name) {
  if (const auto found = statements_.find(name); found != statements_.end()) return found->second;
  throw SqlError(sqlstate::kInvalidSqlStatementName,
                 fmt::format("there is no prepared statement `{}`", name));
}

std::shared_ptr<Session::Portal> Session::PortalNamed(const std::string& name) const {
  if (const auto found = portals_.find(name); found != portals_.end()) return found->second;
  throw SqlError(sqlstate::kInvalidCursorName,
                 fmt::format("there is no cursor or portal `{}`", name),
                 "each ends with its transaction");
}

void Session::AddPortal(const std::string& name, std::shared_ptr<Portal> portal) {
  if (portals_.contains(name))
    throw SqlError(sqlstate::kDuplicateCursor,
                   fmt::format("there is already a cursor or portal `{}`", name));
  // Some drivers close no portal before the transaction ends, so those that have ended make room.
  if (portals_.size() >= kMostPortals) {
    std::erase_if(portals_, [](const auto& entry) {
      return entry.second->result && entry.second->result->HasEnded();
    });
  }
  if (portals_.size() >= kMostPortals)
    throw Error(ErrorKind::kTooLarge, "the session has too many open cursors and portals",
                "close some");
  portals_.emplace(name, std::move(portal));
}

void Session::ReleaseTransaction() {
  planner_.ForgetSnapshot();
  std::erase_if(portals_, [](const auto& entry) { return !entry.second->outlives_transaction; });
}

std::optional<QueryText> Session::QueryOf(const std::optional<SqlCommand>& command) const {
  if (const auto* query = CommandAs<QueryText>(command)) return *query;
  if (const auto* declare = CommandAs<DeclareCommand>(command)) return declare->query;
  const auto* show = CommandAs<ShowCommand>(command);
  if (show == nullptr) return std::nullopt;
  const auto [name, value] = facts_.variables.Get(show->name);
  return QueryText{
      fmt::format("SELECT {} AS {}", engine::QuoteText(value), engine::QuoteName(name))};
}

std::shared_ptr<Session::Portal> Session::Bind(const Statement& statement,
                                               const std::vector<Parameter>& parameters) {
  auto portal = std::make_shared<Portal>();
  portal->command = statement.command;
  if (const auto query = QueryOf(statement.command))
    portal->result = planner_.Open(*query, parameters, statement.fields, cancel_);
  return portal;
}

const std::vector<Field>* Session::FieldsOf(const std::optional<SqlCommand>& command,
                                            const Result* result) const {
  if (const auto* fetch = CommandAs<FetchCommand>(command); fetch != nullptr && !fetch->only_moves)
    result = PortalNamed(fetch->cursor)->result.get();
  if (result == nullptr || CommandAs<DeclareCommand>(command) != nullptr) return nullptr;
  return &result->plan().fields;
}

void Session::Handle(const QueryMessage& message) {
  statements_.erase("");
  portals_.erase("");
  std::vector<SqlCommand> commands = ReadCommands(message.sql);
  if (commands.empty()) PutSignal(out_, Signal::kEmptyQuery);
  for (SqlCommand& command : commands) {
    transaction_.Allow(command);
    StartWork();
    const std::shared_ptr<Portal> portal = Bind({std::move(command)}, {});
    if (const auto* fields = FieldsOf(portal->command, portal->result.get()))
      PutRowDescription(out_, *fields, {});
    Execute(*portal, std::nullopt);
    link_.FlushIfFull(control_.life());
  }
}

void Session::Handle(const ParseMessage& message) {
  if (message.statement.empty()) statements_.erase("");
  if (statements_.contains(message.statement)) {
    throw SqlError(sqlstate::kDuplicatePreparedStatement,
                   fmt::format("there is already a prepared statement `{}`", message.statement));
  }
  std::vector<SqlCommand> commands = ReadCommands(message.sql);
  if (commands.size() > 1)
    throw SqlError(sqlstate::kSyntaxError, "a prepared statement can hold only one command");
  Statement statement{.types = message.types,
                      .bytes = message.statement.size() + message.sql.size()};
  std::ranges::replace(statement.types, kUnknownOid, Oid{0});
  if (!commands.empty()) transaction_.Allow(statement.command.emplace(std::move(commands.front())));
  if (const auto* refused = CommandAs<RefusedCommand>(statement.command))
    throw Error(refused->error);
  if (const auto query = QueryOf(statement.command)) {
    statement.types.resize(std::max(statement.types.size(), query->parameters));
    StartWork();
    planner_.InferTypes(*query, statement.types, cancel_);
  }
  size_t bytes = statement.bytes += statement.types.size() * sizeof(Oid);
  for (const auto& [name, other] : statements_) bytes += other.bytes;
  if (!message.statement.empty() &&
      (statements_.size() >= kMostStatements || bytes > kMostStatementBytes))
    throw Error(ErrorKind::kTooLarge, "the session has too many prepared statements", "close some");
  statements_.emplace(message.statement, std::move(statement));
  PutSignal(out_, Signal::kParseComplete);
}

void Session::Handle(const BindMessage& message) {
  if (message.portal.empty()) portals_.erase("");
  const Statement& statement = StatementNamed(message.statement);
  if (statement.command) transaction_.Allow(*statement.command);
  if (message.values.size() != statement.types.size()) {
    throw SqlError(
        sqlstate::kProtocolViolation,
        fmt::format("the statement takes {}, but was given {}",
                    Count(std::ssize(statement.types), "parameter"), message.values.size()));
  }
  CheckFormats(message.formats, message.values.size());
  std::vector<Parameter> parameters;
  parameters.reserve(message.values.size());
  for (size_t i = 0; i < message.values.size(); ++i)
    parameters.push_back(
        ReadParameter(statement.types[i], FormatAt(message.formats, i), message.values[i]));
  StartWork();
  std::shared_ptr<Portal> portal = Bind(statement, parameters);
  portal->formats = message.result_formats;
  if (const auto* fields = FieldsOf(portal->command, portal->result.get()))
    CheckFormats(portal->formats, fields->size());
  AddPortal(message.portal, std::move(portal));
  PutSignal(out_, Signal::kBindComplete);
}

void Session::Handle(const DescribeMessage& message) {
  const auto describe = [&](const std::vector<Field>* fields, const Formats& formats) {
    if (fields == nullptr) return PutSignal(out_, Signal::kNoData);
    CheckFormats(formats, fields->size());
    PutRowDescription(out_, *fields, formats);
  };
  if (message.target == Target::kPortal) {
    const std::shared_ptr<Portal> portal = PortalNamed(message.name);
    return describe(FieldsOf(portal->command, portal->result.get()), portal->formats);
  }
  Statement& statement = StatementNamed(message.name);
  const auto query = QueryOf(statement.command);
  if (query && !statement.fields && CommandAs<DeclareCommand>(statement.command) == nullptr) {
    StartWork();
    statement.fields = planner_.Describe(*query, statement.types, cancel_);
  }
  PutParameterTypes(out_, statement.types);
  describe(statement.fields ? &*statement.fields : FieldsOf(statement.command, nullptr), {});
}

void Session::Handle(const ExecuteMessage& message) {
  const std::shared_ptr<Portal> portal = PortalNamed(message.portal);
  if (portal->command) transaction_.Allow(*portal->command);
  StartWork();
  Execute(*portal, message.most_rows);
}

void Session::Handle(const CloseMessage& message) {
  if (message.target == Target::kPortal) {
    portals_.erase(message.name);
  } else {
    statements_.erase(message.name);
  }
  PutSignal(out_, Signal::kCloseComplete);
}

int64_t Session::SendRows(Result& result, const Formats* formats,
                          std::optional<int64_t> most_rows) {
  if (result.HasStarted()) {
    planner_.Admit(*cancel_);  // The token may have been revoked since the last rows.
  } else {
    for (const SetCommand& set : result.plan().translation.assignments) facts_.variables.Set(set);
  }
  if (formats != nullptr) CheckFormats(*formats, result.plan().fields.size());
  int64_t rows = 0;
  for (std::string skipped; rows != most_rows; ++rows, skipped.clear()) {
    if (!(formats != nullptr ? result.Put(out_, *formats, *cancel_)
                             : result.Put(skipped, {}, *cancel_)))
      break;
    link_.FlushIfFull(control_.life());
  }
  return rows;
}

void Session::Execute(Portal& portal, std::optional<int64_t> most_rows) {
  if (!portal.command) return PutSignal(out_, Signal::kEmptyQuery);
  if (!portal.result || CommandAs<DeclareCommand>(portal.command) != nullptr)
    return PutCommandComplete(out_, Run(portal));
  const int64_t rows = SendRows(*portal.result, &portal.formats, most_rows);
  if (rows == most_rows) return PutSignal(out_, Signal::kPortalSuspended);
  const bool is_show = CommandAs<ShowCommand>(portal.command) != nullptr;
  PutCommandComplete(out_, is_show ? "SHOW" : fmt::format("SELECT {}", rows));
}

std::string Session::Run(Portal& portal) {
  using Tag = std::string;
  const auto has_result = [](const auto&) -> Tag {
    throw Error(ErrorKind::kInternal, "a query's portal has no result");
  };
  return MatchVariant(
      portal.command.value(), [&](const QueryText& query) { return has_result(query); },
      [&](const ShowCommand& show) { return has_result(show); },
      [](const RefusedCommand& refused) -> Tag { throw Error(refused.error); },
      [](const IdleCommand& idle) { return idle.tag; },
      [&](const BeginCommand& begin) -> Tag {
        transaction_.Begin();
        if (!begin.isolation.empty())
          facts_.variables.Set({"transaction_isolation", begin.isolation});
        return "BEGIN";
      },
      [&](const CommitCommand&) -> Tag {
        ReleaseTransaction();
        return transaction_.Commit() ? "COMMIT" : "ROLLBACK";
      },
      [&](const RollbackCommand&) -> Tag {
        ReleaseTransaction();
        transaction_.RollBack();
        return "ROLLBACK";
      },
      [&](const SavepointCommand& savepoint) -> Tag {
        transaction_.Apply(savepoint);
        if (savepoint.step == SavepointCommand::Step::kMake) return "SAVEPOINT";
        return savepoint.step == SavepointCommand::Step::kRelease ? "RELEASE" : "ROLLBACK";
      },
      [&](const SetCommand& set) {
        facts_.variables.Set(set);
        return Tag(set.tag);
      },
      [&](const DeclareCommand& declare) -> Tag {
        if (!portal.result)
          throw SqlError(sqlstate::kDuplicateCursor, "the cursor has already been declared");
        const auto cursor = std::make_shared<Portal>();
        cursor->command = declare.query;
        cursor->result = std::move(portal.result);
        cursor->outlives_transaction = declare.outlives_transaction;
        AddPortal(declare.cursor, cursor);
        return "DECLARE CURSOR";
      },
      [&](const FetchCommand& fetch) {
        const std::shared_ptr<Portal> cursor = PortalNamed(fetch.cursor);
        if (!cursor->result)
          throw SqlError(sqlstate::kInvalidCursorName, "the portal gives no rows");
        const int64_t rows =
            SendRows(*cursor->result, fetch.only_moves ? nullptr : &portal.formats, fetch.rows);
        return fmt::format("{} {}", fetch.only_moves ? "MOVE" : "FETCH", rows);
      },
      [&](const CloseCommand& close) -> Tag {
        std::erase_if(portals_, [&](const auto& entry) {
          return close.cursor.value_or(entry.first) == entry.first;
        });
        return close.cursor ? "CLOSE CURSOR" : "CLOSE CURSOR ALL";
      },
      [&](const DeallocateCommand& deallocate) -> Tag {
        if (!deallocate.statement) {
          statements_.clear();
          return "DEALLOCATE ALL";
        }
        StatementNamed(*deallocate.statement);
        statements_.erase(*deallocate.statement);
        return "DEALLOCATE";
      },
      [&](const DiscardAllCommand&) -> Tag {
        portals_.clear();
        statements_.clear();
        facts_.variables.Set({});
        return "DISCARD ALL";
      });
}

}  // namespace lakana::pgwire
