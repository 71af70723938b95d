#include "db/database.h"

#include <sqlite3.h>

#include <map>
#include <thread>

#include <fmt/format.h>

#include "base/error.h"
#include "db/migrations.h"

namespace lakana::db {
namespace {

constexpr int kBusyMillis = 60'000;

int WaitForLock(void* /*unused*/, int attempts) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return attempts < kBusyMillis ? 1 : 0;
}

}  // namespace

class Connection : public Transaction {
 public:
  explicit Connection(const std::filesystem::path& file) : file_(file) {
    sqlite3* handle = nullptr;
    const int status =
        sqlite3_open_v2(file.c_str(), &handle,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    Check(status);
    sqlite3_busy_handler(handle, WaitForLock, nullptr);
    Check(sqlite3_exec(handle, "PRAGMA foreign_keys = ON", nullptr, nullptr, nullptr));
  }

  std::vector<Row> Query(std::string_view sql, const Row& parameters = {}) final {
    // Resetting it, however we leave, lets its transaction end.
    const Statement statement(Prepare(sql), sqlite3_reset);
    int index = 0;
    for (const Value& value : parameters) Check(Bind(statement.get(), ++index, value));
    std::vector<Row> rows;
    int status = SQLITE_ROW;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
        row.push_back(Column(statement.get(), i));
      }
    }
    if (status != SQLITE_DONE) Check(status);
    return rows;
  }

  int64_t Execute(std::string_view sql, const Row& parameters = {}) final {
    Query(sql, parameters);
    return sqlite3_changes64(handle_.get());
  }

  void SetDurability(Durability durability) {
    if (durability_ == durability) return;
    const char* sql = durability == Durability::kDurable ? "PRAGMA synchronous = FULL"
                                                         : "PRAGMA synchronous = NORMAL";
    Check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
    durability_ = durability;
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static int Bind(sqlite3_stmt* statement, int index, const Value& value) {
    if (value.IsNull()) return sqlite3_bind_null(statement, index);
    if (!value.IsText()) return sqlite3_bind_int64(statement, index, value.Integer());
    const std::string text = value.Text();
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }

  static Value Column(sqlite3_stmt* statement, int index) {
    const int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return static_cast<int64_t>(sqlite3_column_int64(statement, index));
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
    return std::string(text, sqlite3_column_bytes(statement, index));
  }

  sqlite3_stmt* Prepare(std::string_view sql) {
    if (const auto found = statements_.find(sql); found != statements_.end())
      return found->second.get();
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v3(handle_.get(), sql.data(), static_cast<int>(sql.size()),
                             SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    statements_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  void Check(int status) const {
    if (status == SQLITE_OK) return;
    const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    throw Error(damaged ? ErrorKind::kCorrupt : ErrorKind::kStorage,
                fmt::format("{}: {}", file_.native(), sqlite3_errmsg(handle_.get())));
  }

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::map<std::string, Statement, std::less<>> statements_;
  std::optional<Durability> durability_;
};

Database::Database(std::filesystem::path file) : file_(std::move(file)) {
  idle_.push_back(std::make_unique<Connection>(file_));
  idle_.back()->Query("PRAGMA journal_mode = WAL");
  Migrate(*this);
}

Database::~Database() = default;

void Database::Read(const Work& work) { Run(work, std::nullopt); }

void Database::Write(const Work& work, Durability durability) {
  const std::scoped_lock lock(writer_);
  Run(work, durability);
}

void Database::Run(const Work& work, std::optional<Durability> write) {
  std::unique_ptr<Connection> connection;
  if (const std::scoped_lock lock(pool_mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!connection) connection = std::make_unique<Connection>(file_);
  // On an exception the connection closes, which rolls back.
  if (write) connection->SetDurability(*write);
  connection->Execute(write ? "BEGIN IMMEDIATE" : "BEGIN");
  work(*connection);
  connection->Execute("COMMIT");
  const std::scoped_lock lock(pool_mutex_);
  idle_.push_back(std::move(connection));
}

}  // namespace lakana::db
