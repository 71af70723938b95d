// Reads a SQLite file, which an application may be writing meanwhile.
#include <sqlite3.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/text.h"
#include "sources/databases/text_values.h"

namespace lakana::sources {
namespace {

// Returns nothing if the declaration leaves the type open.
std::optional<iceberg::Type> TypeOfDeclaration(const std::string& declared) {
  using enum iceberg::TypeId;
  const std::string name = ReplaceAll(AsciiLower(declared), " ", "");
  const auto has = [&](std::string_view part) { return name.find(part) != kNoPosition; };
  if (name.starts_with("bool")) return {{kBoolean}};
  if (name == "date") return {{kDate}};
  if (name == "time") return {{kTime}};
  if (name == "timestamptz" || name == "timestampwithtimezone") return {{kTimestampTz}};
  if (name.starts_with("datetime") || name.starts_with("timestamp")) return {{kTimestamp}};
  // These are SQLite's own rules of affinity.
  if (has("int") && !has("interval") && !has("point")) return {{kLong}};
  if (has("char") || has("clob") || has("text") || has("json")) return {{kString}};
  if (has("blob")) return {{kBinary}};
  if (has("real") || has("floa") || has("doub")) return {{kDouble}};
  const auto decimal = iceberg::ParsePrimitive(ReplaceAll(name, "numeric", "decimal"));
  return decimal && decimal->id == kDecimal ? decimal : std::nullopt;
}

// Any column may hold any value, and numbers sort before text. So the condition also lets the other
// kind of value through, to be converted or refused.
std::string SqliteRange(const std::optional<CursorRange>& range) {
  if (!range) return "";
  const std::string name = Dialect().Quote(range->column.name);
  if (range->column.type.IsNumeric())
    return fmt::format("{0} >= {1} OR {0} >= '' OR {0} IS NULL", name, range->from);
  // A time may be written with `T` or a space, and in any zone.
  return fmt::format("{0} >= date('{1}', '-1 day') OR {0} < '' OR {0} IS NULL", name, range->from);
}

class SqliteDatabase final : public RemoteDatabase {
 public:
  SqliteDatabase(const fs::path& file, const Cancellation& cancel) : cancel_(cancel) {
    sqlite3* handle = nullptr;
    const int status =
        sqlite3_open_v2(file.c_str(), &handle,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW, nullptr);
    handle_.reset(handle);
    Check(status);
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, nullptr);
    sqlite3_busy_handler(handle, WaitForWriter, this);
    sqlite3_progress_handler(handle, 10'000, IsStopped, this);
    Rows("BEGIN");
    // The first read also starts the snapshot.
    if (Rows(fmt::format("SELECT 1 FROM sqlite_master WHERE name IN {}", kInstanceTables)).size() ==
        4)
      throw InstanceDatabaseError();
  }

  std::vector<RemoteTable> ListTables() override {
    std::vector<RemoteTable> tables;
    for (const auto& row :
         Rows("SELECT '', t.name, '', c.name FROM pragma_table_list t LEFT JOIN "
              "pragma_table_info(CASE "
              "t.type WHEN 'table' THEN t.name END) c ON c.pk > 0 WHERE t.schema = 'main' AND "
              "t.type IN "
              "('table', 'view') AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY t.name, c.pk"))
      AddListedTable(row, tables);
    return tables;
  }

  std::vector<RemoteColumn> Describe(const Relation& relation) override {
    // Even preparing a PRAGMA may change a setting, so the query is only ever a subquery.
    const Statement statement = Prepare("SELECT * FROM " + Dialect().From(relation));
    std::vector<RemoteColumn> columns(sqlite3_column_count(statement.get()));
    for (int i = 0; i < std::ssize(columns); ++i) {
      RemoteColumn& column = columns[i];
      column.name = sqlite3_column_name(statement.get(), i);
      const char* declared = sqlite3_column_decltype(statement.get(), i);
      column.type_name = declared != nullptr ? declared : "";
      const auto type = TypeOfDeclaration(column.type_name);
      column.is_guess = !type;
      column.natural = type.value_or(iceberg::Type());
    }
    GuessTypes(relation, columns);
    return columns;
  }

  void Read(const Selection& selection, engine::RowPipe& pipe) override {
    const Statement statement =
        Prepare(Dialect().Select(selection, SqliteRange(selection.range),
                                 [](auto& /*column*/, auto& name) { return name; }));
    while (Step(statement)) {
      for (int i = 0; i < std::ssize(selection.columns); ++i)
        AddValue(sqlite3_column_value(statement.get(), i), selection.columns[i], pipe[i]);
      pipe.EndRow();
    }
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static int IsStopped(void* self) {
    return static_cast<SqliteDatabase*>(self)->cancel_.Stopped() ? 1 : 0;
  }

  static int WaitForWriter(void* self, int attempts) {
    constexpr Millis kPause{5};
    std::this_thread::sleep_for(kPause);
    return IsStopped(self) == 0 && attempts * kPause < std::chrono::seconds(30) ? 1 : 0;
  }

  static void AddValue(sqlite3_value* value, const RemoteColumn& column, engine::PipedColumn& out) {
    using enum iceberg::TypeId;
    const int kind = sqlite3_value_type(value);
    const iceberg::TypeId type = column.type.id;
    if (kind == SQLITE_NULL) return out.AddNull();
    if (kind == SQLITE_INTEGER && type == kLong)
      return out.Add<int64_t>(sqlite3_value_int64(value));
    if (kind == SQLITE_FLOAT && type == kDouble) return out.Add(sqlite3_value_double(value));
    std::string number;
    std::string_view text;
    if (kind == SQLITE_INTEGER) {
      const int64_t whole = sqlite3_value_int64(value);
      text = number = std::to_string(whole);
      if (type == kDouble && static_cast<iceberg::Int128>(static_cast<double>(whole)) != whole)
        throw UnreadableText(column, text);
    } else if (kind == SQLITE_FLOAT) {
      // SQLite's own text has only 15 digits.
      text = number = fmt::format("{}", sqlite3_value_double(value));
    } else {
      const void* bytes =
          kind == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
      text = {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))};
    }
    AddFromText(out, column, text);
  }

  // Gives each column without a declared type the narrowest one that holds all its values.
  void GuessTypes(const Relation& relation, std::vector<RemoteColumn>& columns) {
    using enum iceberg::TypeId;
    Selection open{relation};
    std::ranges::copy_if(columns, std::back_inserter(open.columns), &RemoteColumn::is_guess);
    if (open.columns.empty()) return;
    const std::vector<std::string> kinds =
        Rows(Dialect().Select(open, "", [](auto& /*column*/, const std::string& name) {
          return fmt::format("group_concat(DISTINCT nullif(typeof({}), 'null'))", name);
        })).at(0);
    auto found = kinds.begin();
    for (RemoteColumn& column : columns) {
      if (!column.is_guess) continue;
      const std::string& all = *found++;
      if (all == "integer") column.natural = {kLong};
      if (all == "real" || all == "integer,real" || all == "real,integer")
        column.natural = {kDouble};
      if (all.find("blob") != kNoPosition) column.natural = {kBinary};
    }
  }

  void Check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
    cancel_.Check();
    const bool is_transient =
        status == SQLITE_BUSY || status == SQLITE_IOERR || status == SQLITE_PROTOCOL;
    const bool lacks_access = status == SQLITE_CANTOPEN || status == SQLITE_READONLY;
    throw Error(is_transient ? ErrorKind::kTransient : ErrorKind::kQuery,
                fmt::format("SQLite: {}", sqlite3_errmsg(handle_.get())),
                lacks_access
                    ? "the worker must be able to read the file; in WAL mode, also to read "
                      "or create its `-wal` and `-shm` files"
                    : "");
  }

  Statement Prepare(const std::string& sql) const {
    sqlite3_stmt* prepared = nullptr;
    const char* rest = nullptr;
    Check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, &rest));
    Statement statement(prepared, sqlite3_finalize);
    if (*rest != '\0') throw Error(ErrorKind::kQuery, "the `query` isn't one SELECT");
    return statement;
  }

  bool Step(const Statement& statement) const {
    const int status = sqlite3_step(statement.get());
    Check(status);
    return status == SQLITE_ROW;
  }

  std::vector<std::vector<std::string>> Rows(const std::string& sql) const {
    const Statement statement = Prepare(sql);
    std::vector<std::vector<std::string>> rows;
    while (Step(statement)) {
      rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
        const unsigned char* text = sqlite3_column_text(statement.get(), i);
        rows.back().emplace_back(text != nullptr ? reinterpret_cast<const char*>(text) : "");
      }
    }
    return rows;
  }

  const Cancellation& cancel_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace

std::unique_ptr<RemoteDatabase> OpenSqlite(const fs::path& file, const Cancellation& cancel) {
  return std::make_unique<SqliteDatabase>(file, cancel);
}

}  // namespace lakana::sources
