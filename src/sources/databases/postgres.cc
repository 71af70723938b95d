// Reads PostgreSQL with libpq. Every wait is a poll, so that a cancellation is noticed at once.
#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include <fmt/format.h>

#include "base/libraries/authorities.h"
#include "base/libraries/shared_library.h"
#include "base/text.h"
#include "platform/sockets.h"
#include "sources/databases/address.h"
#include "sources/databases/postgres_values.h"

namespace lakana::sources {
namespace {

struct Libpq {
  SharedLibrary file{"libpq.so.5", "PostgreSQL's client library",
                     "install it: Debian's package is libpq5"};
  // NOLINTBEGIN(readability-identifier-naming): these are libpq's names.
  LAKANA_LOADED(file, PQcancel);
  LAKANA_LOADED(file, PQclear);
  LAKANA_LOADED(file, PQconnectPoll);
  LAKANA_LOADED(file, PQconnectStart);
  LAKANA_LOADED(file, PQconsumeInput);
  LAKANA_LOADED(file, PQerrorMessage);
  LAKANA_LOADED(file, PQfinish);
  LAKANA_LOADED(file, PQfmod);
  LAKANA_LOADED(file, PQfname);
  LAKANA_LOADED(file, PQfreeCancel);
  LAKANA_LOADED(file, PQfreemem);
  LAKANA_LOADED(file, PQftable);
  LAKANA_LOADED(file, PQftablecol);
  LAKANA_LOADED(file, PQftype);
  LAKANA_LOADED(file, PQgetCancel);
  LAKANA_LOADED(file, PQgetCopyData);
  LAKANA_LOADED(file, PQgetResult);
  LAKANA_LOADED(file, PQgetvalue);
  LAKANA_LOADED(file, PQisBusy);
  LAKANA_LOADED(file, PQnfields);
  LAKANA_LOADED(file, PQntuples);
  LAKANA_LOADED(file, PQresultErrorField);
  LAKANA_LOADED(file, PQresultStatus);
  LAKANA_LOADED(file, PQsendDescribePrepared);
  LAKANA_LOADED(file, PQsendPrepare);
  LAKANA_LOADED(file, PQsendQuery);
  LAKANA_LOADED(file, PQsendQueryParams);
  LAKANA_LOADED(file, PQsetNoticeProcessor);
  LAKANA_LOADED(file, PQsocket);
  LAKANA_LOADED(file, PQstatus);
  LAKANA_LOADED(file, PQtransactionStatus);
  // NOLINTEND(readability-identifier-naming)

  static const Libpq& Get() {
    static const Libpq kLibrary;
    return kLibrary;
  }
};

// Unlike in libpq's other forms, an empty value here also keeps its variable from being read.
std::string ConnectionString(const Address& address) {
  std::map<std::string, std::string> options = address.options;
  if (address.is_restricted) {
    address.AllowOnly({"sslmode", "sslrootcert", "channel_binding", "options", "application_name",
                       "connect_timeout", "target_session_attrs"});
    options.insert({{"password", address.password},
                    {"passfile", "/nonexistent"},
                    {"options", ""},
                    {"sslcert", "/nonexistent"},
                    {"gssencmode", "disable"}});
  }
  for (const auto& [name, value] : {std::pair("user", address.user),
                                    {"password", address.password},
                                    {"dbname", address.database}}) {
    if (!value.empty()) options[name] = value;
  }
  // A bundled libpq doesn't know where this machine keeps its authorities.
  if (const auto root = options.find("sslrootcert");
      root != options.end() && root->second == "system") {
    root->second = AuthoritiesFile();
    options["sslmode"] = "verify-full";
  }
  options["client_encoding"] = "UTF8";
  options.insert({{"host", address.host},
                  {"hostaddr", ""},
                  {"port", std::to_string(address.port)},
                  {"application_name", "lakana"},
                  {"tcp_user_timeout", "30000"},
                  {"keepalives_idle", "10"},
                  {"keepalives_interval", "5"}});
  std::string text;
  for (const auto& [name, value] : options)
    text += fmt::format("{}='{}' ", name, ReplaceAll(ReplaceAll(value, "\\", "\\\\"), "'", "\\'"));
  return text;
}

class PostgresDatabase final : public RemoteDatabase {
 public:
  PostgresDatabase(const Address& address, const Cancellation& cancel)
      : cancel_(cancel),
        owner_(pq_.PQconnectStart(ConnectionString(address).c_str()), pq_.PQfinish) {
    Connect(address);
    pq_.PQsetNoticeProcessor(link_, [](void*, const char*) {}, nullptr);
    // The settings fix the text of the values that are cast to it.
    Await(pq_.PQsendQuery(link_,
                          "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = "
                          "'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; "
                          "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex"));
    if (!Rows(fmt::format("SELECT 1 FROM pg_catalog.pg_class WHERE relname IN {} GROUP BY "
                          "relnamespace HAVING count(*) = 4",
                          kInstanceTables))
             .empty())
      throw InstanceDatabaseError();
  }
  PostgresDatabase(const PostgresDatabase&) = delete;
  PostgresDatabase& operator=(const PostgresDatabase&) = delete;

  // A server that is still computing wouldn't notice that the connection has closed.
  ~PostgresDatabase() override {
    if (pq_.PQtransactionStatus(link_) != PQTRANS_ACTIVE) return;
    std::array<char, 256> ignored{};
    PGcancel* request = pq_.PQgetCancel(link_);
    pq_.PQcancel(request, ignored.data(), ignored.size());
    pq_.PQfreeCancel(request);
  }

  // A parent's primary key doesn't hold for the rows of the tables that inherit from it.
  std::vector<RemoteTable> ListTables() override {
    std::vector<RemoteTable> tables;
    for (const auto& row : Rows(
             "SELECT nspname, relname, obj_description(c.oid, 'pg_class'), attname FROM pg_class c "
             "JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_constraint k ON conrelid = "
             "c.oid AND contype = 'p' AND NOT (relkind = 'r' AND relhassubclass) LEFT JOIN "
             "pg_attribute ON attrelid = c.oid AND attnum = "
             "ANY(conkey) WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND "
             "relispopulated AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND "
             "has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') "
             "ORDER "
             "BY nspname, relname, array_position(conkey, attnum)"))
      AddListedTable(row, tables);
    return tables;
  }

  // The query is prepared alone, which proves that it is one statement with balanced parentheses.
  std::vector<RemoteColumn> Describe(const Relation& relation) override {
    const std::string sql =
        relation.table.empty() ? relation.Statement() : "SELECT * FROM " + Dialect().From(relation);
    Await(pq_.PQsendPrepare(link_, "", sql.c_str(), 0, nullptr));
    const Result result = Await(pq_.PQsendDescribePrepared(link_, ""));
    const PGresult* shape = result.get();
    std::vector<std::string> entries;
    for (int i = 0; i < pq_.PQnfields(shape); ++i) {
      entries.push_back(fmt::format("({}, {}::oid, {}, {}::oid, {})", i, pq_.PQftype(shape, i),
                                    pq_.PQfmod(shape, i), pq_.PQftable(shape, i),
                                    pq_.PQftablecol(shape, i)));
    }
    std::vector<RemoteColumn> columns;
    std::vector<RemoteColumn> readable;
    if (entries.empty()) return columns;
    for (const auto& row : Rows(fmt::format(
             "SELECT format_type(type, modifier), col_description(source, place), typcategory = "
             "'A', has_column_privilege(nullif(source, 0), place::int2, 'SELECT') "
             "FROM (VALUES {}) c(number, type, modifier, source, place) JOIN pg_type t ON t.oid = "
             "type ORDER BY number",
             Join(entries, ", ")))) {
      const int i = static_cast<int>(columns.size());
      RemoteColumn& column = columns.emplace_back();
      column.name = pq_.PQfname(shape, i);
      column.type_name = row[0];
      column.comment = row[1];
      SetPostgresType(column, pq_.PQftype(shape, i), pq_.PQfmod(shape, i), row[2] == "t");
      if (row[3] != "f" || relation.table.empty()) readable.push_back(column);
    }
    // A table gives the columns that the user may read. If there are none, the read says so.
    return readable.empty() ? columns : readable;
  }

  void Read(const Selection& selection, engine::RowPipe& pipe) override {
    const Dialect dialect;
    Run(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)",
                    dialect.Select(selection, dialect.InRange(selection.range), PostgresValueSql)));
    CopyDecoder decoder(selection.columns, pipe);
    while (true) {
      char* message = nullptr;
      const int size = pq_.PQgetCopyData(link_, &message, /*async=*/1);
      const std::unique_ptr<char, void (*)(void*)> owner(message, pq_.PQfreemem);
      if (size == -1) break;
      if (size < 0) throw Failure(nullptr);
      size == 0 ? Receive() : decoder.Decode({message, static_cast<size_t>(size)});
    }
    Await(1);  // Only this result says whether all the rows were sent.
  }

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  std::string LastMessage() const { return Split(pq_.PQerrorMessage(link_), '\n').front(); }

  void Connect(const Address& address) {
    const auto refuse = [&](const std::string& why) {
      return Error(ErrorKind::kTransient, "can't connect to PostgreSQL: " + why,
                   "check the server, and the URL in the connection's secret");
    };
    const auto deadline = SteadyClock::now() + address.ConnectTimeout();
    for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
      cancel_.Check();
      if (pq_.PQstatus(link_) == CONNECTION_BAD) throw refuse(LastMessage());
      if (SteadyClock::now() > deadline) throw refuse(address.Endpoint() + " doesn't answer");
      pollfd socket{pq_.PQsocket(link_),
                    state == PGRES_POLLING_READING ? short{POLLIN} : short{POLLOUT}};
      if (::poll(&socket, 1, kCancelPoll.count()) > 0) state = pq_.PQconnectPoll(link_);
    }
  }

  Error Failure(const PGresult* result) const {
    const auto field = [&](int name) -> std::string {
      const char* text = pq_.PQresultErrorField(result, name);
      return text != nullptr ? text : "";
    };
    const std::string state = field(PG_DIAG_SQLSTATE);
    if (state.empty())
      return {ErrorKind::kTransient, "the connection to PostgreSQL broke: " + LastMessage()};
    // The classes for the connection, conflicts, resources, the operator and the system.
    const bool is_transient =
        std::string_view(" 08 40 53 57 58").find(" " + state.substr(0, 2)) != kNoPosition;
    return {is_transient ? ErrorKind::kTransient : ErrorKind::kQuery,
            "PostgreSQL: " + field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_HINT)};
  }

  void Receive() {
    do {
      cancel_.Check();
    } while (!IsReadable(pq_.PQsocket(link_), kCancelPoll));
    if (pq_.PQconsumeInput(link_) == 0) throw Failure(nullptr);
  }

  // Returns the last result of what was `sent`, or the start of a COPY.
  Result Await(int sent) {
    if (sent == 0) throw Failure(nullptr);
    Result last(nullptr, pq_.PQclear);
    while (true) {
      while (pq_.PQisBusy(link_) != 0) Receive();
      PGresult* next = pq_.PQgetResult(link_);
      if (next == nullptr) return last;
      last.reset(next);
      const ExecStatusType status = pq_.PQresultStatus(next);
      if (status == PGRES_COPY_OUT) return last;
      if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) throw Failure(next);
    }
  }

  // This form of the protocol takes only one statement.
  Result Run(const std::string& sql) {
    return Await(
        pq_.PQsendQueryParams(link_, sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0));
  }

  std::vector<std::vector<std::string>> Rows(const std::string& sql) {
    const Result result = Run(sql);
    std::vector<std::vector<std::string>> rows(pq_.PQntuples(result.get()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int i = 0; i < pq_.PQnfields(result.get()); ++i)
        rows[row].emplace_back(pq_.PQgetvalue(result.get(), row, i));
    }
    return rows;
  }

  const Libpq& pq_ = Libpq::Get();
  const Cancellation& cancel_;
  const std::unique_ptr<PGconn, void (*)(PGconn*)> owner_;
  PGconn* const link_ = owner_.get();
};

}  // namespace

std::unique_ptr<RemoteDatabase> OpenPostgres(const Address& address, const Cancellation& cancel) {
  return std::make_unique<PostgresDatabase>(address, cancel);
}

}  // namespace lakana::sources
