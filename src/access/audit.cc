#include "access/audit.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::access {
namespace {

// A refused request's names were never checked, so they may be anything.
std::string Bounded(std::string_view text) {
  constexpr size_t kMaxCharacters = 2048;
  return EscapeControls(Prefix(text, kMaxCharacters));
}

}  // namespace

void Audit(db::Transaction& tx, const Caller& caller, std::string_view action,
           std::string_view environment, std::string_view object, const Json& detail) {
  Json all = detail;
  if (caller.task) all["run"] = caller.task->run_id;
  if (!caller.break_glass.empty()) all["break_glass"] = caller.break_glass;
  const std::string place = Bounded(environment);
  const std::string name = Bounded(object);
  tx.Execute(
      "INSERT INTO audit_log (sequence, logged_at, principal, impersonator, action, environment, "
      "object, detail, principal_key, impersonator_key, environment_key, object_key) VALUES "
      "((SELECT coalesce(max(sequence), 0) + 1 FROM audit_log), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {NowMillis(), caller.name, caller.impersonator, action, place, name, DumpJson(all),
       FoldName(caller.name), FoldName(caller.impersonator), FoldName(place), FoldName(name)});
}

void Audit(db::Transaction& tx, const Caller& caller, std::string_view action,
           std::string_view environment, std::string_view object) {
  Audit(tx, caller, action, environment, object, Json::object());
}

void AuditDenial(db::Database& database, const Caller& caller, std::string_view environment,
                 std::string_view operation, const Error& error) {
  if (error.kind != ErrorKind::kForbidden) return;
  const auto* denial = dynamic_cast<const Denial*>(&error);
  Json detail = {{"operation", operation}};
  if (denial != nullptr) detail["right"] = NameOf(denial->right);
  detail["message"] = Bounded(error.message);
  database.Write([&](db::Transaction& tx) {
    Audit(tx, caller, "access.denied", environment, denial != nullptr ? denial->object : "",
          detail);
  });
}

std::vector<AuditEntry> ListAudit(db::Transaction& tx, const AuditFilter& filter) {
  std::string sql =
      "SELECT sequence, logged_at, principal, impersonator, action, environment, object, detail "
      "FROM audit_log WHERE logged_at >= ? AND sequence < ?";
  db::Row parameters = {filter.since, filter.before.value_or(INT64_MAX)};
  const auto match = [&](const std::string& condition, const std::string& name) {
    if (name.empty()) return;
    sql += " AND " + condition;
    parameters.emplace_back(FoldName(name));
  };
  const auto match_dotted = [&](const std::string& column, const std::string& name) {
    if (name.empty()) return;
    const std::string start = FoldName(name) + ".";
    sql +=
        " AND substr(" + column + " || '.', 1, " + std::to_string(CountCharacters(start)) + ") = ?";
    parameters.emplace_back(start);
  };
  match("? IN (principal_key, impersonator_key)", filter.principal);
  match("environment_key = ?", filter.environment);
  match_dotted("action", filter.action);
  match_dotted("object_key", filter.object);
  parameters.emplace_back(filter.limit);
  std::vector<AuditEntry> entries;
  for (const db::Row& row : tx.Query(sql + " ORDER BY sequence DESC LIMIT ?", parameters)) {
    entries.push_back({row[0].Integer(), row[1].Integer(), row[2].Text(), row[3].Text(),
                       row[4].Text(), row[5].Text(), row[6].Text(), row[7].Text()});
  }
  return entries;
}

}  // namespace lakana::access
