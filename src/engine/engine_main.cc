#include "engine/engine_main.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/batch.h"
#include "engine/channel.h"
#include "engine/connection.h"
#include "engine/spare_cores.h"
#include "platform/process.h"
#include "platform/sockets.h"

namespace lakana::engine {
namespace {

// DuckDB's parser and binder recurse as deep as the query nests.
constexpr size_t kStackBytes = 64 << 20;

// The writer is destroyed with its last batch or its error, so that the session can be reused.
std::string NextBatchOf(std::unique_ptr<BatchWriter>& open) {
  std::unique_ptr<BatchWriter> writer = std::move(open);
  std::string batch = writer->Next();
  if (!Batch::IsLast(batch)) open = std::move(writer);
  return batch;
}

// `next_rows` or `batches` holds the session's open query, if it has one.
std::string Answer(Connection& connection, SpareCores& cores, const Message& request,
                   Engine::NextRows& next_rows, std::unique_ptr<BatchWriter>& batches) {
  const SpareCores::Taken core(cores);
  if (request.kind == MessageKind::kDescribe) {
    return DumpJson(ToJson(connection.Describe(request.body)));
  }
  if (request.kind == MessageKind::kDescribeParameters)
    return DumpJson(ToJson(connection.DescribeParameters(request.body)));
  if (request.kind == MessageKind::kBind) {
    const size_t space = request.body.find(' ');
    connection.Bind(request.body.substr(0, space), std::string_view(request.body).substr(space));
    return "null";
  }
  if (request.kind == MessageKind::kOpenBatches) batches = connection.OpenBatches(request.body);
  if (batches) return NextBatchOf(batches);
  if (request.kind == MessageKind::kExecute) return DumpJson(connection.Execute(request.body));
  if (request.kind == MessageKind::kFetch) return DumpJson(next_rows());
  if (request.kind == MessageKind::kOpen) {
    next_rows = connection.Open(request.body);
    return "null";
  }
  return connection.SyntaxTree(request.body);
}

// Serves one socket on a thread of its own.
struct Session {
  Session(Fd fd, duckdb_database database, SpareCores& cores)
      : socket(std::move(fd)), connection(database), cores(cores), thread([this] { Serve(); }) {}

  void Serve() {
    Engine::NextRows next_rows;
    std::unique_ptr<BatchWriter> batches;
    const auto reply = [&](const Message& request) {
      try {
        SendMessage(socket.get(), MessageKind::kResult,
                    Answer(connection, cores, request, next_rows, batches));
      } catch (...) {
        const Error error = CurrentError();
        // After an internal error every other session would fail too. They retry once the process
        // is gone.
        const bool ruined = error.kind == ErrorKind::kInternal;
        SendMessage(socket.get(), MessageKind::kError, DumpJson(ToInternalJson(error)));
        if (ruined) ::_exit(1);
      }
    };
    while (const auto request = ReceiveMessage(socket.get())) {
      reply(*request);
      // Each further batch is sent before its request is read, so that it is made while the caller
      // works on the one before.
      while (batches) {
        reply({MessageKind::kFetch});
        if (!ReceiveMessage(socket.get())) break;
      }
    }
    next_rows = nullptr;
    batches = nullptr;
    done = true;
  }

  Fd socket;
  Connection connection;
  SpareCores& cores;
  bool abandoned = false;
  std::atomic<bool> done = false;
  std::jthread thread;
};

void ServeSessions(const Database& database) {
  SpareCores cores(database.handle, database.cores);
  std::list<Session> sessions;
  while (true) {
    std::vector<pollfd> fds = {{kControlFd, POLLIN}};
    for (const Session& session : sessions) {
      fds.push_back({session.abandoned ? -1 : session.socket.get(), kPollPeerClosed});
    }
    const bool interrupting = std::ranges::any_of(sessions, &Session::abandoned);
    ::poll(fds.data(), fds.size(), interrupting ? 5 : -1);
    size_t index = 0;
    for (Session& session : sessions) {
      if (fds[++index].revents != 0) session.abandoned = true;
      // The interrupt is repeated, since one that arrives between two of a query's phases is lost.
      if (session.abandoned) session.connection.Interrupt();
    }
    sessions.remove_if([](const Session& session) { return session.abandoned && session.done; });
    if (fds[0].revents == 0) continue;
    Fd socket = ReceiveDescriptor(kControlFd);
    if (!socket) ::_exit(0);
    sessions.emplace_back(std::move(socket), database.handle, cores);
  }
}

}  // namespace

void EngineMain(const std::vector<std::string>& arguments) {
  SetProcessName("lakana-engine");
  SetThreadStackSize(kStackBytes);
  try {
    EngineOptions options{.spill_folder = arguments.at(2),
                          .memory_limit = ParseInteger(arguments.at(0)).value_or(0),
                          .threads = ParseInteger(arguments.at(1)).value_or(0)};
    options.folders.assign(arguments.begin() + 3, arguments.end());
    ServeSessions(OpenDatabase(options));
  } catch (...) {
    // Answer every request with the reason why the engine couldn't start.
    const std::string failure = DumpJson(ToJson(CurrentError()));
    while (const Fd socket = ReceiveDescriptor(kControlFd)) {
      if (ReceiveMessage(socket.get())) SendMessage(socket.get(), MessageKind::kError, failure);
    }
  }
  ::_exit(1);
}

}  // namespace lakana::engine
