#include "db/postgres_link.h"

#include <libpq-fe.h>

#include <filesystem>
#include <map>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/libraries/authorities.h"
#include "base/libraries/shared_library.h"
#include "base/settings.h"
#include "base/text.h"
#include "db/postgres_text.h"
#include "platform/sockets.h"

namespace lakana::db {
namespace {

constexpr Oid kBool = 16;
constexpr Oid kBigint = 20;
constexpr Oid kInteger = 23;
constexpr Oid kText = 25;
constexpr Oid kNumeric = 1700;
constexpr std::string_view kLimitExceeded = "54000";
constexpr std::string_view kDuplicateTable = "42P07";

// clang-format off
#define LAKANA_PQ_FUNCTIONS(X)                                                                    \
  X(PQbackendPID)                                                                                 \
  X(PQclear) X(PQcmdTuples) X(PQconnectdbParams) X(PQconninfoFree) X(PQconninfoParse)             \
  X(PQconsumeInput) X(PQerrorMessage) X(PQexec) X(PQexecPrepared) X(PQfinish) X(PQfreemem)        \
  X(PQftype) X(PQgetisnull) X(PQgetvalue) X(PQnfields) X(PQnotifies) X(PQntuples) X(PQprepare)    \
  X(PQresultErrorField) X(PQresultStatus) X(PQsetNoticeProcessor) X(PQsocket) X(PQstatus)
// clang-format on

struct PqLibrary {
// NOLINTBEGIN(readability-identifier-naming): these are libpq's names.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_DECLARE(name) decltype(&::name) name = nullptr;
  LAKANA_PQ_FUNCTIONS(LAKANA_DECLARE)
#undef LAKANA_DECLARE
  // NOLINTEND(readability-identifier-naming)

  PqLibrary() {
    const SharedLibrary file("libpq.so.5", "PostgreSQL's client library",
                             "install it: Debian's package is libpq5");
#define LAKANA_LOAD(name) file.Load(#name, name);
    LAKANA_PQ_FUNCTIONS(LAKANA_LOAD)
#undef LAKANA_LOAD
  }
};

const PqLibrary& Pq() {
  static const PqLibrary kLibrary;
  return kLibrary;
}

std::string FirstLine(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

// libpq's own message would quote the URL, or take part of a password for the host.
void CheckUrl(const std::string& url) {
  PQconninfoOption* options = Pq().PQconninfoParse(url.c_str(), nullptr);
  Pq().PQconninfoFree(options);
  const std::string_view rest = std::string_view(url).substr(url.find("//") + 2);
  const size_t last_at = rest.substr(0, rest.find('?')).rfind('@');
  if (options != nullptr &&
      (last_at == std::string_view::npos || rest.find_first_of("@/") == last_at))
    return;
  throw Error(ErrorKind::kUsage, "LAKANA_DATABASE__URL is malformed",
              "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with `@`, `/` and `%` in the "
              "password as %40, %2F and %25");
}

using Options = std::map<std::string, std::string>;

// The options that the URL or libpq's variables set.
Options ChosenOptions(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(
      Pq().PQconninfoParse(url.c_str(), nullptr), Pq().PQconninfoFree);
  Options chosen;
  for (const PQconninfoOption* option = parsed.get();
       option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) {
      chosen[option->keyword] = option->val;
    } else if (option->envvar != nullptr) {
      chosen[option->keyword] = EnvironmentVariable(option->envvar).value_or("");
    }
  }
  return chosen;
}

// A bundled libpq doesn't know where this machine keeps its authorities or its server's socket.
Options PlacesOnThisMachine(Options chosen) {
  constexpr const char* kSocketFolder = "/var/run/postgresql";
  Options places;
  std::error_code ignored;
  if (chosen["host"].empty() && chosen["hostaddr"].empty() && chosen["service"].empty() &&
      std::filesystem::is_directory(kSocketFolder, ignored)) {
    places["host"] = kSocketFolder;
  }
  // `system` implies verify-full, and libpq refuses it with any weaker mode.
  const std::string& mode = chosen["sslmode"];
  if (chosen["sslrootcert"] == "system" && (mode.empty() || mode == "verify-full") &&
      !AuthoritiesFile().empty()) {
    places.insert({{"sslrootcert", AuthoritiesFile()}, {"sslmode", "verify-full"}});
  }
  return places;
}

PGconn* Connect(const std::string& url) {
  // The URL overrides the options before it.
  std::vector<const char*> names = {
      "connect_timeout",           "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
      "fallback_application_name", "dbname",           "client_encoding"};
  std::vector<const char*> values = {"10", "30000", "10", "5", "lakana", url.c_str(), "UTF8"};
  const Options places = PlacesOnThisMachine(ChosenOptions(url));
  for (const auto& [name, value] : places) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return Pq().PQconnectdbParams(names.data(), values.data(), 1);
}

Value Cell(const PGresult* result, int row, int column) {
  if (Pq().PQgetisnull(result, row, column) != 0) return {};
  const std::string_view text = Pq().PQgetvalue(result, row, column);
  const Oid type = Pq().PQftype(result, column);
  if (type == kBool) return text == "t" ? 1 : 0;
  if (type == kBigint || type == kInteger || type == kNumeric) return ParseInteger(text);
  return FromPostgresText(text);
}

Outcome Take(PGconn* connection, PGresult* result) {
  const PqLibrary& pq = Pq();
  const std::unique_ptr<PGresult, void (*)(PGresult*)> owner(result, pq.PQclear);
  const ExecStatusType status = pq.PQresultStatus(result);
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    const char* reason = pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char* state = pq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state != nullptr && state == kDuplicateTable) {
      throw Error(ErrorKind::kConflict,
                  "PostgreSQL's database holds another program's tables: " + FirstLine(reason),
                  "give LAKANA_DATABASE__URL an empty database");
    }
    if (state != nullptr && state == kLimitExceeded) {
      throw Error(ErrorKind::kInvalid,
                  "a name or a path is too long for PostgreSQL: " + FirstLine(reason),
                  "PostgreSQL can index at most 2,600 bytes; use a shorter one");
    }
    throw Error(
        pq.PQstatus(connection) == CONNECTION_OK ? ErrorKind::kStorage : ErrorKind::kUnavailable,
        "PostgreSQL: " + FirstLine(reason != nullptr ? reason : pq.PQerrorMessage(connection)));
  }
  Outcome outcome{std::vector<Row>(pq.PQntuples(result)),
                  ParseInteger(pq.PQcmdTuples(result)).value_or(0)};
  for (int row = 0; row < pq.PQntuples(result); ++row) {
    for (int column = 0; column < pq.PQnfields(result); ++column) {
      outcome.rows[row].push_back(Cell(result, row, column));
    }
  }
  return outcome;
}

}  // namespace

PostgresLink::PostgresLink(const std::string& url, Millis patience) {
  CheckUrl(url);
  const auto deadline = SteadyClock::now() + patience;
  while (true) {
    handle_ = {Connect(url), Pq().PQfinish};
    if (IsOpen()) break;
    if (SteadyClock::now() >= deadline) {
      throw Error(ErrorKind::kUnavailable,
                  "can't use PostgreSQL: " + FirstLine(Pq().PQerrorMessage(handle_.get())),
                  "check the server, and LAKANA_DATABASE__URL");
    }
    std::this_thread::sleep_for(Millis(100));
  }
  Pq().PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
}

bool PostgresLink::IsOpen() const { return Pq().PQstatus(handle_.get()) == CONNECTION_OK; }

int64_t PostgresLink::AskForProcess() {
  return RunScript("SELECT pg_backend_pid()").rows.at(0).at(0).Integer();
}

int64_t PostgresLink::GreetingProcess() const { return Pq().PQbackendPID(handle_.get()); }

const std::string& PostgresLink::Prepare(std::string_view sql, const Row& parameters) {
  std::string key(sql);
  std::vector<Oid> types;
  for (const Value& value : parameters) {
    const Oid unless_null = value.IsText() ? kText : kBigint;
    key += static_cast<char>(types.emplace_back(value.IsNull() ? 0 : unless_null));
  }
  if (const auto found = statements_.find(key); found != statements_.end()) return found->second;
  const std::string name = fmt::format("s{}", statements_.size());
  Take(handle_.get(), Pq().PQprepare(handle_.get(), name.c_str(), ToPostgresSql(sql).c_str(),
                                     static_cast<int>(types.size()), types.data()));
  return statements_[key] = name;
}

Outcome PostgresLink::Run(std::string_view sql, const Row& parameters) {
  std::vector<std::string> texts;
  texts.reserve(parameters.size());
  std::vector<const char*> values;
  for (const Value& value : parameters) {
    texts.push_back(value.IsText() ? ToPostgresText(value.Text())
                                   : std::to_string(value.Integer()));
    values.push_back(value.IsNull() ? nullptr : texts.back().c_str());
  }
  return Take(handle_.get(), Pq().PQexecPrepared(handle_.get(), Prepare(sql, parameters).c_str(),
                                                 static_cast<int>(values.size()), values.data(),
                                                 nullptr, nullptr, 0));
}

Outcome PostgresLink::RunScript(const std::string& sql) {
  return Take(handle_.get(), Pq().PQexec(handle_.get(), sql.c_str()));
}

std::set<std::string> PostgresLink::WaitForNotices(Millis longest) {
  const auto drain = [&] {
    std::set<std::string> payloads;
    while (PGnotify* notice = Pq().PQnotifies(handle_.get())) {
      payloads.insert(notice->extra);
      Pq().PQfreemem(notice);
    }
    return payloads;
  };
  if (auto payloads = drain(); !payloads.empty()) return payloads;
  if (!IsReadable(Pq().PQsocket(handle_.get()), longest)) return {};
  if (Pq().PQconsumeInput(handle_.get()) == 0) {
    throw Error(ErrorKind::kUnavailable, "PostgreSQL closed the connection");
  }
  return drain();
}

}  // namespace lakana::db
