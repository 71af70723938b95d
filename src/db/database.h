// The metadata database. No file or engine work belongs inside a transaction.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lakana::db {

class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor): parameters are written as plain lists.
  Value() = default;
  Value(std::int64_t number) : value_(number) {}
  Value(int number) : value_(number) {}
  Value(std::string text) : value_(std::move(text)) {}
  Value(std::string_view text) : value_(std::string(text)) {}
  Value(const char* text) : value_(text) {}
  template <typename T>
  Value(const std::optional<T>& value) {
    if (value) *this = Value(*value);
  }
  // NOLINTEND(google-explicit-constructor)

  bool IsNull() const { return std::holds_alternative<std::monostate>(value_); }
  bool IsText() const { return std::holds_alternative<std::string>(value_); }
  // NULL gives 0, or "".
  std::int64_t Integer() const { return IsNull() ? 0 : std::get<std::int64_t>(value_); }
  std::string Text() const { return IsNull() ? "" : std::get<std::string>(value_); }
  std::optional<std::int64_t> MaybeInteger() const {
    return IsNull() ? std::nullopt : std::optional(Integer());
  }

 private:
  std::variant<std::monostate, std::int64_t, std::string> value_;
};

using Row = std::vector<Value>;

// `sql` is one of our own statements, with a `?` for each parameter. Failures throw kStorage.
class Transaction {
 public:
  virtual ~Transaction() = default;

  virtual std::vector<Row> Query(std::string_view sql, const Row& parameters = {}) = 0;
  // Returns the number of rows changed.
  virtual std::int64_t Execute(std::string_view sql, const Row& parameters = {}) = 0;

  std::optional<Row> QueryOne(std::string_view sql, const Row& parameters = {}) {
    std::vector<Row> rows = Query(sql, parameters);
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
  }
};

enum class Durability : bool {
  kDurable,  // Survives a power cut.
  kRelaxed,  // Survives our death. For progress that nothing depends on.
};

class Connection;

// Thread-safe, and shared between processes. An exception rolls the transaction back.
class Database {
 public:
  using Work = std::function<void(Transaction&)>;

  // Creates or migrates it. Refuses a database from a newer release.
  explicit Database(std::filesystem::path file);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Sees one snapshot, and never waits for a writer.
  void Read(const Work& work);
  // Runs alone.
  void Write(const Work& work, Durability durability = Durability::kDurable);

 private:
  void Run(const Work& work, std::optional<Durability> write);

  const std::filesystem::path file_;
  std::mutex writer_;  // Our threads queue here, rather than poll SQLite's lock.
  std::mutex pool_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;  // Guarded by pool_mutex_.
};

}  // namespace lakana::db
