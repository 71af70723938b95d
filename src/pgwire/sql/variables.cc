#include "pgwire/sql/variables.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "pgwire/protocol/sql_error.h"

namespace lakana::pgwire {
namespace {

struct VariableSpec {
  std::string_view name;
  std::string_view value;
  // Empty if any value may be stored. Otherwise the variable keeps its value, and SET takes only
  // these spellings of it, which are in lower case and lack spaces. `*` ignores any value.
  std::string_view spellings;
  bool is_reported = false;
  std::string_view hint;
};

constexpr std::string_view kDefaultSearchPath = "\"$user\", public";
constexpr std::string_view kTokenDecides = "the token decides whose rights apply";
constexpr size_t kMostVariables = 200;
constexpr size_t kMostVariableBytes = 4096;

constexpr auto kVariableSpecs = std::to_array<VariableSpec>({
    {"application_name", "", "", true},
    {"bytea_output", "hex", "hex"},
    {"client_encoding", "UTF8", "utf8|utf-8|'utf-8'|unicode|sql_ascii", true, "use UTF8"},
    {"client_min_messages", "notice"},
    {"DateStyle", "ISO, MDY", "iso|iso,mdy|iso,dmy|iso,ymd|iso,us|mdy|dmy|ymd", true, "use ISO"},
    {"default_table_access_method", "heap", "heap"},
    {"default_transaction_deferrable", "off"},
    {"default_transaction_isolation", "read committed"},
    {"default_transaction_read_only", "on", "*", true},
    {"enable_seqscan", "on"},
    {"extra_float_digits", "1"},
    {"geqo", "on"},
    {"idle_in_transaction_session_timeout", "0"},
    {"in_hot_standby", "off", "off", true},
    {"integer_datetimes", "on", "on", true},
    {"IntervalStyle", "postgres", "postgres", true},
    {"is_superuser", "off", "off", true},
    {"jit", "off"},
    {"lc_collate", "C", "c"},
    {"lc_ctype", "C", "c"},
    {"lc_messages", "C"},
    {"lc_monetary", "C"},
    {"lock_timeout", "0"},
    {"max_identifier_length", "255", "255"},
    {"max_index_keys", "32", "32"},
    {"role", "none", "none", false, kTokenDecides},
    {"row_security", "on", "on"},
    {"search_path", kDefaultSearchPath},
    {"server_encoding", "UTF8", "utf8", true},
    {"server_version", "15.0", "15.0", true},
    {"server_version_num", "150000", "150000"},
    {"session_authorization", "", "default", true, kTokenDecides},
    {"standard_conforming_strings", "on", "on|true", true},
    {"statement_timeout", "0"},
    {"synchronize_seqscans", "on"},
    // A row filter or a view that compares dates would mean something else in another zone.
    {"TimeZone", "UTC", "utc|etc/utc|gmt|etc/gmt|z|zulu|universal|0|+00|+00:00|utc+0|gmt+0", true,
     "every session is in UTC; convert with `AT TIME ZONE`"},
    {"transaction_isolation", "read committed"},
    {"transaction_read_only", "on", "*"},
    {"work_mem", "4MB"},
});

const VariableSpec* FindVariable(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string, const VariableSpec*> by_name;
    for (const VariableSpec& spec : kVariableSpecs) by_name[AsciiLower(spec.name)] = &spec;
    return by_name;
  }();
  return ValueOrEmpty(kByName, AsciiLower(name));
}

Error UnknownSetting(std::string_view name) {
  return SqlError(sqlstate::kUndefinedObject, fmt::format("there is no setting `{}`", name),
                  "`SHOW ALL` lists them");
}

// Returns whole seconds, rounded up.
int64_t ParseTimeout(std::string_view text) {
  static const std::map<std::string_view, int64_t> kMillisByUnit = {
      {"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = ParseInteger(text.substr(0, digits));
  const auto unit = kMillisByUnit.find(Trim(text.substr(digits)));
  if (!count || *count > INT32_MAX || unit == kMillisByUnit.end()) {
    throw SqlError(sqlstate::kInvalidParameterValue, fmt::format("`{}` is not a timeout", text),
                   "give milliseconds, or a unit as in '30s'");
  }
  return ((*count * unit->second) + 999) / 1000;
}

// Returns whether the level is above READ COMMITTED.
bool ParseIsolation(const std::string& text) {
  const std::string level = AsciiLower(text);
  if (level == "repeatable read" || level == "serializable") return true;
  if (level == "read committed" || level == "read uncommitted") return false;
  throw SqlError(sqlstate::kInvalidParameterValue,
                 fmt::format("`{}` is not an isolation level", text), "try 'repeatable read'");
}

}  // namespace

Variables::Variables(const std::string& principal)
    : values_{{"session_authorization", principal}}, defaults_(values_) {}

void Variables::Set(const SetCommand& command) {
  if (command.name.empty()) {
    values_ = defaults_;
    locals_.clear();
    return;
  }
  const VariableSpec* spec = FindVariable(command.name);
  // A name with a dot is the application's own.
  if (spec == nullptr && command.name.find('.') == kNoPosition) throw UnknownSetting(command.name);
  const std::string name = spec != nullptr ? std::string(spec->name) : AsciiLower(command.name);
  std::string value(spec != nullptr ? spec->value : "");
  if (defaults_.contains(name)) value = defaults_.at(name);
  if (command.value) value = *command.value;
  if (spec != nullptr && !spec->spellings.empty()) {
    const std::string spelling = AsciiLower(ReplaceAll(value, " ", ""));
    if (!command.value || spec->spellings == "*" ||
        std::ranges::count(Split(spec->spellings, '|'), spelling) > 0) {
      return;
    }
    throw SqlError(sqlstate::kFeatureNotSupported,
                   fmt::format("`{}` can't be set to `{}`", name, value), std::string(spec->hint));
  }
  if (name == "statement_timeout") ParseTimeout(value);
  if (spec != nullptr && name.ends_with("transaction_isolation")) ParseIsolation(value);
  Values& values = command.is_local || name == "transaction_isolation" ? locals_ : values_;
  if (name.size() + value.size() > kMostVariableBytes ||
      (values.size() >= kMostVariables && !values.contains(name))) {
    throw Error(ErrorKind::kTooLarge, "a setting is too long, or the session has too many");
  }
  locals_.erase(name);
  values[name] = value;
}

std::pair<std::string, std::string> Variables::Get(std::string_view name) const {
  const VariableSpec* spec = FindVariable(name);
  const std::string key = spec != nullptr ? std::string(spec->name) : AsciiLower(name);
  for (const Values* values : {&locals_, &values_}) {
    if (const auto found = values->find(key); found != values->end()) return *found;
  }
  if (spec == nullptr) throw UnknownSetting(name);
  if (key == "transaction_isolation") return {key, Get("default_transaction_isolation").second};
  return {key, std::string(spec->value)};
}

Variables::Values Variables::All() const {
  Values all = locals_;
  all.insert(values_.begin(), values_.end());
  for (const VariableSpec& spec : kVariableSpecs) all.insert(Get(spec.name));
  return all;
}

Variables::Values Variables::Reported() const {
  Values reported;
  for (const VariableSpec& spec : kVariableSpecs) {
    if (spec.is_reported) reported.insert(Get(spec.name));
  }
  return reported;
}

std::optional<std::vector<std::string>> Variables::SearchPath() const {
  std::vector<std::string> path = Split(ReplaceAll(Get("search_path").second, "\"", ""), ',');
  for (std::string& name : path) name = std::string(Trim(name));
  std::erase_if(path, [](const std::string& name) { return name == "$user" || name.empty(); });
  // Many tools set it to `public` without being asked to.
  if (path == std::vector<std::string>{"public"}) return std::nullopt;
  return path;
}

bool Variables::WantsOneSnapshot() const {
  return ParseIsolation(Get("transaction_isolation").second);
}

std::optional<int64_t> Variables::TimeoutSeconds() const {
  const int64_t seconds = ParseTimeout(Get("statement_timeout").second);
  return seconds == 0 ? std::nullopt : std::optional(seconds);
}

}  // namespace lakana::pgwire
