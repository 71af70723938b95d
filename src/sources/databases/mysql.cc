// Reads MySQL and MariaDB with MariaDB's client library. It uses the library's non-blocking calls,
// so that a cancellation is noticed at once.
#include <mariadb/mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/files.h"
#include "base/libraries/authorities.h"
#include "base/libraries/shared_library.h"
#include "base/log.h"
#include "base/lookup.h"
#include "base/text.h"
#include "platform/install.h"
#include "sources/databases/address.h"
#include "sources/databases/text_values.h"

namespace lakana::sources {
namespace {

struct Libmariadb {
  SharedLibrary file{"libmariadb.so.3", "MariaDB's client library",
                     "install it: Debian's package is libmariadb3"};
  LAKANA_LOADED(file, mysql_close);
  LAKANA_LOADED(file, mysql_errno);
  LAKANA_LOADED(file, mysql_error);
  LAKANA_LOADED(file, mysql_fetch_fields);
  LAKANA_LOADED(file, mysql_fetch_lengths);
  LAKANA_LOADED(file, mysql_fetch_row_cont);
  LAKANA_LOADED(file, mysql_fetch_row_start);
  LAKANA_LOADED(file, mysql_free_result);
  LAKANA_LOADED(file, mysql_get_socket);
  LAKANA_LOADED(file, mysql_get_ssl_cipher);
  LAKANA_LOADED(file, mysql_init);
  LAKANA_LOADED(file, mysql_num_fields);
  LAKANA_LOADED(file, mysql_options);
  LAKANA_LOADED(file, mysql_server_init);
  LAKANA_LOADED(file, mysql_real_connect_cont);
  LAKANA_LOADED(file, mysql_real_connect_start);
  LAKANA_LOADED(file, mysql_real_query_cont);
  LAKANA_LOADED(file, mysql_real_query_start);
  LAKANA_LOADED(file, mysql_thread_id);
  LAKANA_LOADED(file, mysql_use_result);
  LAKANA_LOADED(file, mariadb_field_attr);

  Libmariadb() { mysql_server_init(0, nullptr, nullptr); }

  static const Libmariadb& Get() {
    static const Libmariadb kLibrary;
    return kLibrary;
  }
};

constexpr Dialect kMysqlDialect{'`'};

// One session, which runs one statement at a time.
class MysqlLink {
 public:
  MysqlLink(const Address& address, const Cancellation& cancel) : cancel_(&cancel) {
    const bool needs_tls = SetOptions(address);
    const Cancellation timed(&cancel, address.ConnectTimeout().count() / 1000);
    const bool is_socket = address.host.starts_with('/');
    MYSQL* connected = nullptr;
    const auto refuse = [&](const std::string& why) {
      return Error(ErrorKind::kTransient, "can't connect to MySQL: " + why,
                   "check the server, and the URL in the connection's secret");
    };
    cancel_ = &timed;
    try {
      Drive(my_.mysql_real_connect_start(
                &connected, link_, is_socket ? "localhost" : address.host.c_str(),
                address.user.c_str(), address.password.c_str(),
                address.database.empty() ? nullptr : address.database.c_str(), address.port,
                is_socket ? address.host.c_str() : nullptr, 0),
            [&](int ready) { return my_.mysql_real_connect_cont(&connected, link_, ready); });
    } catch (const Error&) {
      cancel.Check();
      throw refuse(address.Endpoint() + " doesn't answer");
    }
    cancel_ = &cancel;
    if (connected == nullptr) throw refuse(my_.mysql_error(link_));
    if (needs_tls && my_.mysql_get_ssl_cipher(link_) == nullptr)
      throw refuse("the server doesn't offer TLS, which `ssl-mode` requires");
  }
  MysqlLink(const MysqlLink&) = delete;
  MysqlLink& operator=(const MysqlLink&) = delete;
  // Otherwise the library would first read the rest of a result.
  ~MysqlLink() {
    if (is_busy_) ::shutdown(my_.mysql_get_socket(link_), SHUT_RDWR);
  }

  const Libmariadb& library() const { return my_; }
  bool is_busy() const { return is_busy_; }
  uint64_t id() const { return my_.mysql_thread_id(link_); }

  // Returns the result's columns, which last until the next statement. Its rows must all be read.
  std::span<const MYSQL_FIELD> Start(const std::string& sql) {
    result_.reset();
    is_busy_ = true;
    int failed = 0;
    Drive(my_.mysql_real_query_start(&failed, link_, sql.data(), sql.size()),
          [&](int ready) { return my_.mysql_real_query_cont(&failed, link_, ready); });
    if (failed == 0) result_.reset(my_.mysql_use_result(link_));
    if (result_)
      return {my_.mysql_fetch_fields(result_.get()), my_.mysql_num_fields(result_.get())};
    End();
    return {};
  }

  // Calls `take(values, lengths)` for each row of the started statement.
  void ForEachRow(const auto& take) {
    while (result_) {
      MYSQL_ROW row = nullptr;
      Drive(my_.mysql_fetch_row_start(&row, result_.get()),
            [&](int ready) { return my_.mysql_fetch_row_cont(&row, result_.get(), ready); });
      if (row == nullptr) return End();
      take(row, my_.mysql_fetch_lengths(result_.get()));
    }
  }

  std::vector<std::vector<std::string>> Rows(const std::string& sql) {
    const size_t width = Start(sql).size();
    std::vector<std::vector<std::string>> rows;
    ForEachRow([&](MYSQL_ROW values, const auto* /*lengths*/) {
      rows.emplace_back();
      for (size_t i = 0; i < width; ++i)
        rows.back().emplace_back(values[i] != nullptr ? values[i] : "");
    });
    return rows;
  }

 private:
  // Returns whether the connection must be encrypted.
  bool SetOptions(const Address& address) {
    if (address.is_restricted) address.AllowOnly({"ssl-mode", "ssl-ca", "connect_timeout"});
    address.AllowOnly({"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "connect_timeout", "charset"});
    const auto set = [&](mysql_option option, auto value) {
      my_.mysql_options(link_, option, &value);
    };
    const auto set_text = [&](mysql_option option, const std::string& text) {
      if (!text.empty()) my_.mysql_options(link_, option, text.c_str());
    };
    const std::string authorities = ValueOrEmpty(address.options, "ssl-ca");
    std::string mode = AsciiLower(ValueOrEmpty(address.options, "ssl-mode"));
    if (mode.empty()) mode = authorities.empty() ? "preferred" : "verify_identity";
    const bool verifies = mode == "verify_identity" || mode == "verify_ca";
    if (!verifies && mode != "required" && mode != "preferred" && mode != "disabled") {
      throw Error(ErrorKind::kInvalid, "the connection's `ssl-mode` is unknown",
                  "write disabled, preferred, required or verify_identity");
    }
    my_.mysql_options(link_, MYSQL_OPT_NONBLOCK, nullptr);
    set(MYSQL_OPT_LOCAL_INFILE, 0U);
    set(MYSQL_OPT_PROTOCOL,
        address.host.starts_with('/') ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP);
    set(MYSQL_OPT_MAX_ALLOWED_PACKET, size_t{1} << 30);
    set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(mode != "disabled"));
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(verifies));
    if (verifies) set_text(MYSQL_OPT_SSL_CA, authorities.empty() ? AuthoritiesFile() : authorities);
    set_text(MYSQL_OPT_SSL_CERT, ValueOrEmpty(address.options, "ssl-cert"));
    set_text(MYSQL_OPT_SSL_KEY, ValueOrEmpty(address.options, "ssl-key"));
    set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    // A portable build has the library's plug-ins among its own files.
    if (fs::exists(OwnFiles() / "caching_sha2_password.so")) set_text(MYSQL_PLUGIN_DIR, OwnFiles());
    return verifies || mode == "required";
  }

  // Resumes a call each time the socket is ready, until it no longer waits.
  void Drive(int waits_for, const auto& resume) {
    while (waits_for != 0) {
      cancel_->Check();
      pollfd socket{my_.mysql_get_socket(link_)};
      if ((waits_for & MYSQL_WAIT_READ) != 0) socket.events |= POLLIN;
      if ((waits_for & MYSQL_WAIT_WRITE) != 0) socket.events |= POLLOUT;
      if (::poll(&socket, 1, kCancelPoll.count()) > 0)
        waits_for = resume(waits_for & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE));
    }
  }

  // Only the error number tells the end of the rows from a broken connection.
  void End() {
    is_busy_ = false;
    const unsigned number = my_.mysql_errno(link_);
    if (number == 0) return;
    // A shutdown, a lock, a deadlock, a kill, or a table that changed since the snapshot.
    constexpr std::array kPassing = {1053U, 1205U, 1213U, 1317U, 1412U, 1927U};
    const bool is_broken = number >= 2000 && number < 3000;
    throw Error(is_broken || std::ranges::count(kPassing, number) > 0 ? ErrorKind::kTransient
                                                                      : ErrorKind::kQuery,
                fmt::format("{}: {}", is_broken ? "the connection to MySQL broke" : "MySQL",
                            my_.mysql_error(link_)));
  }

  const Libmariadb& my_ = Libmariadb::Get();
  const Cancellation* cancel_;
  const std::unique_ptr<MYSQL, void (*)(MYSQL*)> owner_{my_.mysql_init(nullptr), my_.mysql_close};
  MYSQL* const link_ = owner_.get();
  std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result_{nullptr, my_.mysql_free_result};
  bool is_busy_ = false;
};

iceberg::Type TypeOfMysqlField(const MYSQL_FIELD& field) {
  using enum iceberg::TypeId;
  constexpr unsigned kBinaryCharset = 63;
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_YEAR:
      return {kInt};
    case MYSQL_TYPE_LONG:
      return {is_unsigned ? kLong : kInt};
    case MYSQL_TYPE_LONGLONG:
      return is_unsigned ? iceberg::Type{kDecimal, 20} : iceberg::Type{kLong};
    case MYSQL_TYPE_BIT:
      if (field.length == 1) return {kBoolean};
      return field.length < 64 ? iceberg::Type{kLong} : iceberg::Type{kDecimal, 20};
    case MYSQL_TYPE_FLOAT:
      return {kFloat};
    case MYSQL_TYPE_DOUBLE:
      return {kDouble};
    case MYSQL_TYPE_NEWDECIMAL: {
      // The length includes the sign and the point.
      const int scale = static_cast<int>(field.decimals);
      const int digits =
          static_cast<int>(field.length) - (is_unsigned ? 0 : 1) - (scale > 0 ? 1 : 0);
      if (digits > iceberg::kMaxDecimalDigits) return {kString};
      return {kDecimal, std::max({digits, scale, 1}), scale};
    }
    case MYSQL_TYPE_DATE:
      return {kDate};
    case MYSQL_TYPE_TIME:
      return {kTime};
    case MYSQL_TYPE_DATETIME:
      return {kTimestamp};
    case MYSQL_TYPE_TIMESTAMP:
      return {kTimestampTz};
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_NULL:
      return {kString};
    default:
      return {field.charsetnr == kBinaryCharset ? kBinary : kString};
  }
}

std::string MysqlValueSql(const RemoteColumn& column, const std::string& quoted_name) {
  if (column.code == MYSQL_TYPE_BIT) return fmt::format("CAST({} AS UNSIGNED)", quoted_name);
  // As a double with no fixed scale, it is printed with all its digits.
  return column.natural.IsFloating() ? quoted_name + " * 1e0" : quoted_name;
}

class MysqlDatabase final : public RemoteDatabase {
 public:
  MysqlDatabase(const Address& address, const Cancellation& cancel)
      : address_(address), link_(address, cancel) {
    // The server must wait for us while the engine is busy.
    link_.Rows(
        "SET SESSION time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = "
        "18446744073709551615");
    link_.Rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    link_.Rows("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  }
  MysqlDatabase(const MysqlDatabase&) = delete;
  MysqlDatabase& operator=(const MysqlDatabase&) = delete;

  // A server that is still computing wouldn't notice that the connection has closed.
  ~MysqlDatabase() override {
    if (!link_.is_busy()) return;
    try {
      const Cancellation briefly(nullptr, 2);
      MysqlLink(address_, briefly).Rows(fmt::format("KILL {}", link_.id()));
    } catch (const std::exception&) {
      LogDebug("couldn't stop a query on MySQL");
    }
  }

  std::vector<RemoteTable> ListTables() override {
    if (address_.database.empty()) {
      throw Error(ErrorKind::kInvalid, "the connection's URL names no database",
                  "end it with /DATABASE");
    }
    std::vector<RemoteTable> tables;
    for (const auto& row : link_.Rows(
             "SELECT '', t.table_name, IF(table_type = 'VIEW', '', table_comment), column_name "
             "FROM "
             "information_schema.tables t LEFT JOIN information_schema.statistics s ON "
             "s.table_schema = DATABASE() AND CAST(s.table_name AS BINARY) = CAST(t.table_name AS "
             "BINARY) AND index_name = 'PRIMARY' WHERE t.table_schema = DATABASE() AND table_type "
             "<> 'SEQUENCE' ORDER BY CAST(t.table_name AS BINARY), seq_in_index"))
      AddListedTable(row, tables);
    return tables;
  }

  std::vector<RemoteColumn> Describe(const Relation& relation) override {
    using enum iceberg::TypeId;
    std::vector<RemoteColumn> columns;
    // `*` would leave out invisible columns, and fail on those that the user may not read.
    std::vector<std::vector<std::string>> listed;
    if (!relation.table.empty())
      listed = link_.Rows("SHOW FULL COLUMNS FROM " + kMysqlDialect.From(relation));
    std::erase_if(listed, [](const auto& row) { return row.at(7).find("select") == kNoPosition; });
    std::vector<std::string> names;
    names.reserve(listed.size());
    for (const auto& row : listed) names.push_back(kMysqlDialect.Quote(row.at(0)));
    for (const MYSQL_FIELD& field : link_.Start(fmt::format("SELECT {} FROM {} LIMIT 0",
                                                            names.empty() ? "*" : Join(names, ", "),
                                                            kMysqlDialect.From(relation)))) {
      RemoteColumn& column = columns.emplace_back();
      column.name = field.name;
      column.code = field.type;
      column.natural = TypeOfMysqlField(field);
      MARIADB_CONST_STRING name{};
      link_.library().mariadb_field_attr(&name, &field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME);
      if (std::string_view(name.str, name.length) == "uuid") column.natural = {kUuid};
      const iceberg::TypeId id = column.natural.id;
      if (id == kDate || id == kTimestamp || id == kTimestampTz)
        column.order = RemoteColumn::Order::kTime;
      // A small number would be taken for a year of two digits.
      if ((column.natural.IsNumeric() || field.type == MYSQL_TYPE_NEWDECIMAL) &&
          field.type != MYSQL_TYPE_YEAR)
        column.order = RemoteColumn::Order::kNumber;
    }
    link_.ForEachRow([](MYSQL_ROW, const auto*) {});
    for (size_t i = 0; i < listed.size(); ++i) {
      columns.at(i).type_name = listed[i].at(1);
      columns.at(i).comment = listed[i].at(8);
    }
    return columns;
  }

  void Read(const Selection& selection, engine::RowPipe& pipe) override {
    const size_t width = selection.columns.size();
    const std::string sql =
        kMysqlDialect.Select(selection, kMysqlDialect.InRange(selection.range), MysqlValueSql);
    if (link_.Start(sql).size() != width)
      throw Error(ErrorKind::kQuery, "the `query` isn't one SELECT", "check its parentheses");
    link_.ForEachRow([&](MYSQL_ROW values, const auto* lengths) {
      for (size_t i = 0; i < width; ++i) {
        if (values[i] == nullptr) {
          pipe[i].AddNull();
        } else {
          AddFromText(pipe[i], selection.columns[i], {values[i], lengths[i]});
        }
      }
      pipe.EndRow();
    });
  }

 private:
  const Address address_;
  MysqlLink link_;
};

}  // namespace

std::unique_ptr<RemoteDatabase> OpenMysql(const Address& address, const Cancellation& cancel) {
  return std::make_unique<MysqlDatabase>(address, cancel);
}

}  // namespace lakana::sources
