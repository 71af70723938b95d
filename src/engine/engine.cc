#include "engine/engine.h"

#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/batch.h"
#include "engine/bound_values.h"
#include "engine/channel.h"
#include "engine/macros/macro_registry.h"
#include "engine/parquet/damaged_inputs.h"
#include "engine/sql/parse_cache.h"
#include "engine/sql/quote.h"
#include "platform/install.h"
#include "platform/process.h"
#include "platform/sockets.h"
#include "platform/subprocess.h"

namespace lakana::engine {
namespace {

constexpr Millis kInterruptGrace{1000};

Command EngineCommand(const EngineOptions& options) {
  Command command{{ProgramPath(), "__engine", std::to_string(options.memory_limit),
                   std::to_string(options.threads), options.spill_folder}};
  for (const auto& folder : options.folders) command.arguments.push_back(folder);
  // DuckDB frees and reallocates many small blocks for each statement, and large ones for each row
  // group. By default, most of them would go back to the system in between.
  command.environment = RetainFreedMemory();
  command.environment->emplace("TZ", "UTC");  // The child inherits nothing, so no credentials.
  return command;
}

void CheckFolder(const std::string& folder) {
  if (folder.find('\\') == std::string::npos && !FindInvalidUtf8(folder)) return;
  throw Error(
      ErrorKind::kInvalid,
      fmt::format("DuckDB can't work in {}: the path holds a backslash, or isn't UTF-8", folder),
      "rename that folder, or keep the data elsewhere with LAKANA_DATA_DIR");
}

}  // namespace

// One child process and its idle sessions. Thread-safe.
class EngineProcess {
 public:
  explicit EngineProcess(const EngineOptions& options) {
    auto [ours, theirs] = SocketPair();
    control_ = std::move(ours);
    child_.emplace(EngineCommand(options), std::vector{-1, -1, Verbose() ? 2 : -1, theirs.get()});
  }

  // Runs `macros` first, counting in `created` those that succeed, and stops at an error.
  // Gives nothing if the process ended first. `session` is left open unless it became idle.
  std::optional<Message> Exchange(Fd& session, const std::vector<std::string>& macros,
                                  size_t& created, MessageKind kind, const std::string& sql,
                                  const std::string& set_up, const std::string& values,
                                  const Cancellation& cancel) {
    session = TakeSession();
    std::optional<Message> reply;
    for (created = 0; created < macros.size(); ++created) {
      reply = Ask(session, MessageKind::kExecute, macros[created], cancel);
      if (!reply || reply->kind != MessageKind::kResult) break;
    }
    bool ready = created == macros.size();
    if (ready && !set_up.empty()) {
      reply = Ask(session, MessageKind::kExecute, set_up, cancel);
      ready = reply && reply->kind == MessageKind::kResult;
    }
    if (ready && !values.empty()) {
      reply = Ask(session, MessageKind::kBind, values, cancel);
      ready = reply && reply->kind == MessageKind::kResult;
    }
    if (ready) reply = Ask(session, kind, sql, cancel);
    const bool is_open = kind == MessageKind::kOpen || (kind == MessageKind::kOpenBatches &&
                                                        reply && !Batch::IsLast(reply->body));
    const std::scoped_lock lock(mutex_);
    if (!reply) {
      ended_ = true;
    } else if (macros.empty() && set_up.empty() && values.empty() && !is_open) {
      // Only a session with no temporary objects is reused. Closing any other drops its objects.
      idle_.push_back(std::move(session));
    }
    return reply;
  }

  bool ended() const { return ended_; }
  bool killed() const { return killed_; }

  void Kill() {
    const std::scoped_lock lock(mutex_);
    killed_ = true;
    ended_ = true;
    child_->SignalGroup(SIGKILL);
  }

  // Ends the process if it still runs, and returns the result of Subprocess::Wait.
  int Reap() {
    const std::scoped_lock lock(mutex_);
    child_->SignalGroup(SIGKILL);
    return child_->Wait();
  }

  std::optional<Message> Ask(const Fd& session, MessageKind kind, const std::string& sql,
                             const Cancellation& cancel) {
    if (!session || !SendMessage(session.get(), kind, sql)) return std::nullopt;
    while (!IsReadable(session.get(), kCancelPoll)) {
      if (!cancel.Stopped()) continue;
      Interrupt(session);
      cancel.Check();
    }
    return ReceiveMessage(session.get());
  }

 private:
  Fd TakeSession() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      auto [ours, theirs] = SocketPair();
      return SendDescriptors(control_.get(), {theirs.get()}, IfFull::kWait) ? std::move(ours)
                                                                            : Fd();
    }
    Fd session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  // Returns once the session's query has stopped. Some functions ignore an interrupt.
  void Interrupt(const Fd& session) {
    ::shutdown(session.get(), SHUT_WR);
    if (!IsReadable(session.get(), kInterruptGrace)) Kill();
  }

  std::mutex mutex_;
  Fd control_;
  std::optional<Subprocess> child_;
  std::vector<Fd> idle_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> killed_ = false;
};

struct Engine::Request {
  MessageKind kind;
  std::string sql;
  std::reference_wrapper<const Cancellation> cancel;
  std::string set_up;
  // Send sets the rest, and Fetch goes on with it.
  MacroSetup macros;
  size_t created = 0;  // How many of the macros were created.
  std::shared_ptr<EngineProcess> process;
  Fd session;

  // A batch's bytes are passed on as a string.
  Json ResultIn(Message& reply) const {
    if (kind == MessageKind::kOpenBatches) return std::move(reply.body);
    return ParseJson(reply.body, "a result");
  }

  Error FailureIn(const Message& reply) const {
    Error error = ErrorFromJson(ParseJson(reply.body, "an error"));
    macros.Translate(error, created);
    return error;
  }
};

Engine::Engine(EngineOptions options)
    : macros_(std::make_unique<MacroRegistry>()),
      values_(std::make_unique<ValueRegistry>()),
      parsed_(std::make_unique<ParseCache>()),
      bind_seconds_(options.bind_seconds),
      options_(std::move(options)) {
  for (const auto& folder : options_.folders) CheckFolder(folder);
}

Engine::~Engine() = default;

void Engine::Allow(const std::filesystem::path& folder) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(options_.folders, folder) > 0) return;
  CheckFolder(folder);
  options_.folders.push_back(folder);
  // A running process can't gain access to more folders. Running calls keep the old one.
  process_.reset();
}

// A temporary macro hides the function of the same name, and keywords such as `current_timestamp`
// call these functions.
void Engine::FixClock(const std::string& time) {
  static const std::map<std::string, std::vector<const char*>> kFunctionsByType = {
      {"TIMESTAMPTZ", {"now", "get_current_timestamp", "transaction_timestamp"}},
      {"TIMESTAMP", {"current_localtimestamp"}},
      {"TIMESTAMP::DATE", {"current_date", "today"}},
      {"TIMESTAMP::TIME", {"current_localtime"}},
      {"TIMETZ", {"get_current_time"}}};
  clock_.clear();
  if (time.empty()) return;
  for (const auto& [type, functions] : kFunctionsByType) {
    for (const char* function : functions) {
      clock_ += fmt::format("CREATE TEMP MACRO {}() AS {}::TIMESTAMPTZ::{};", QuoteName(function),
                            QuoteText(time), type);
    }
  }
}

void Engine::WarmUp() { Process(); }

void Engine::WindDown() {
  const std::scoped_lock lock(mutex_);
  if (process_) process_->Kill();
}

std::shared_ptr<EngineProcess> Engine::Process(bool alone) {
  const std::scoped_lock lock(mutex_);
  if (alone) return std::make_shared<EngineProcess>(options_);
  if (!process_ || process_->ended()) process_ = std::make_shared<EngineProcess>(options_);
  return process_;
}

Json Engine::Call(Request& request, Json (Engine::*step)(Request&)) {
  try {
    return (this->*step)(request);
  } catch (const Error& error) {
    const Cancellation& cancel = request.cancel;
    if (request.kind == MessageKind::kSyntaxTree || cancel.Stopped()) throw;
    std::vector<std::filesystem::path> folders;
    if (const std::scoped_lock lock(mutex_); !options_.folders.empty()) folders = options_.folders;
    const auto execute = [&](const std::string& probe) {
      Request check{MessageKind::kExecute, probe, cancel};
      Send(check);
    };
    BlameDamagedInput({request.set_up, request.sql, request.kind == MessageKind::kDescribe, error},
                      folders, execute, cancel);
    throw;
  }
}

Json Engine::Send(Request& request) {
  if (Verbose()) LogDebug("engine: " + request.sql);
  if (request.kind != MessageKind::kSyntaxTree) request.macros = macros_->For(request.sql);
  const std::string values = values_->For(request.sql);
  // After a crash nobody knows whose query caused it, so each runs again in a process of its own.
  bool alone = false;
  while (true) {
    request.cancel.get().Check();
    const auto process = request.process = Process(alone);
    auto reply = process->Exchange(request.session, request.macros.Statements(), request.created,
                                   request.kind, request.sql, clock_ + request.set_up, values,
                                   request.cancel);
    if (reply && reply->kind == MessageKind::kResult) return request.ResultIn(*reply);
    if (reply) {
      Error error = request.FailureIn(*reply);
      if (alone || error.kind != ErrorKind::kInternal) throw std::move(error);
    } else if (alone) {
      const int status = process->Reap();
      if (status == -SIGKILL) {
        throw Error(ErrorKind::kOutOfMemory, "the SQL engine was killed, likely for lack of memory",
                    "lower LAKANA_QUERY_LIMITS__MEMORY_LIMIT, so that it spills to disk sooner");
      }
      throw Error(ErrorKind::kQuery,
                  fmt::format("the SQL engine {} on this query", DescribeExit(status)),
                  "try writing the query another way");
    }
    alone = !process->killed();
  }
}

// Unlike Send, it can't try again in a new process, since the caller already has some of the rows.
Json Engine::Fetch(Request& request) {
  request.cancel.get().Check();
  auto reply = request.process->Ask(request.session, MessageKind::kFetch, "", request.cancel);
  if (!reply) {
    throw Error(ErrorKind::kTransient, "the SQL engine ended before the result's last row",
                "run the query again");
  }
  if (reply->kind != MessageKind::kResult) throw request.FailureIn(*reply);
  return request.ResultIn(*reply);
}

Json Engine::SyntaxTree(const std::string& sql, const Cancellation& cancel) {
  Request request{MessageKind::kSyntaxTree, sql, cancel};
  return Call(request);
}

std::vector<Column> Engine::Describe(const std::string& sql, const Cancellation& cancel,
                                     const std::string& set_up) {
  // Binding has a time limit, since a short query can expand to an expression that doubles at each
  // level.
  const Cancellation timed(&cancel, bind_seconds_);
  try {
    Request request{MessageKind::kDescribe, sql, timed, set_up};
    return ColumnsFromJson(Call(request));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kTimeout || cancel.Stopped()) throw;
  }
  throw Error(
      ErrorKind::kQuery,
      fmt::format("working out the query's columns takes over {} s", bind_seconds_.value_or(0)),
      "where each macro or alias uses the one before it twice, compute that once, in a CTE; "
      "or raise LAKANA_QUERY_LIMITS__BIND_SECONDS");
}

std::vector<Column> Engine::DescribeParameters(const std::string& sql, const Cancellation& cancel) {
  const Cancellation timed(&cancel, bind_seconds_);
  Request request{MessageKind::kDescribeParameters, sql, timed};
  return ColumnsFromJson(Send(request));
}

Json Engine::Execute(const std::string& sql, const Cancellation& cancel,
                     const std::string& set_up) {
  Request request{MessageKind::kExecute, sql, cancel, set_up};
  return Call(request);
}

Engine::NextRows Engine::Open(const std::string& sql, const Cancellation& cancel,
                              const std::string& set_up) {
  const auto request = std::make_shared<Request>(Request{MessageKind::kOpen, sql, cancel, set_up});
  Call(*request);
  return [this, request] { return Call(*request, &Engine::Fetch); };
}

Engine::NextBatch Engine::OpenBatches(const std::string& sql, const std::string& set_up) {
  return [this, sql, set_up,
          request = std::shared_ptr<Request>()](const Cancellation& cancel) mutable {
    const auto step = request ? &Engine::Fetch : &Engine::Send;
    if (!request)
      request = std::make_shared<Request>(Request{MessageKind::kOpenBatches, sql, cancel, set_up});
    request->cancel = cancel;
    Json batch = Call(*request, step);
    return std::string(std::move(batch.get_ref<std::string&>()));
  };
}

}  // namespace lakana::engine
