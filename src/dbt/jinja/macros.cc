#include "dbt/jinja/macros.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lakana::dbt {
namespace {

// Notes what the name at `words[i]` stands for, if it is one of dbt's own.
void NoteBuiltIn(const Words& words, size_t i, FrozenInputs& frozen) {
  static const std::set<std::string> kInspections = {"run_query",
                                                     "statement",
                                                     "load_relation",
                                                     "load_cached_relation",
                                                     "date_spine",
                                                     "get_columns_in_query",
                                                     "get_intervals_between",
                                                     "get_columns_in_relation"};
  static const std::set<std::string> kHarmless = {"dispatch", "quote", "type"};
  static const std::set<std::string> kSettings = {"target",
                                                  "flags",
                                                  "graph",
                                                  "var",
                                                  "env_var",
                                                  "invocation_args_dict",
                                                  "should_full_refresh",
                                                  "selected_resources",
                                                  "dbt_version",
                                                  "thread_id"};
  const auto word = [&](size_t ahead) { return i + ahead < words.size() ? words[i + ahead] : ""; };
  const std::string& name = words[i];
  std::string member = word(1) == "." ? word(2) : "";
  if (word(1) == "[" && IsString(word(2))) member = Unquoted(word(2));
  const bool is_member = i > 0 && words[i - 1] == ".";
  if (word(1) == "(") {
    const std::string argument = IsString(word(2)) ? Unquoted(word(2)) : "...";
    if (name == "var") frozen.variables.insert(argument);
    if (name == "env_var") frozen.settings.insert(fmt::format("env_var('{}')", argument));
    if (name == "is_incremental") frozen.asks_if_incremental = true;
    if (name == "should_full_refresh") frozen.settings.insert(name + "()");
    if (kInspections.contains(name) && (!is_member || i < 2 || words[i - 2] != "adapter"))
      frozen.inspections.insert(name);
    return;
  }
  if (is_member || (word(1) == "=" && word(2) != "=")) return;
  // Without a member or a call, a name is handed on, and so anything of it may be used.
  const std::string path = member.empty() ? name : name + "." + member;
  if (name == "run_started_at" || name == "invocation_id") {
    frozen.clocks.insert(name);
  } else if (name == "modules" && (member.empty() || member == "datetime")) {
    frozen.clocks.insert(path);
  } else if (name == "is_incremental") {
    frozen.asks_if_incremental = true;
  } else if ((name == "adapter" && !kHarmless.contains(member)) ||
             (kInspections.contains(name) && name != "statement" && name != "date_spine")) {
    frozen.inspections.insert(path);
  } else if (kSettings.contains(name) && path != "target.type") {
    frozen.settings.insert(path);
  }
}

}  // namespace

void FrozenInputs::AddTo(Report& report, const std::string& file) const {
  const auto add = [&](const std::set<std::string>& names, std::string_view what,
                       std::string_view advice) {
    if (names.empty()) return;
    report.NeedsPerson(file, fmt::format("{}: `{}`. {}", what, fmt::join(names, "`, `"), advice));
  };
  add(variables, "Frozen variables",
      "What dbt compiled from them is now plain text, since they aren't plain values here.");
  add(settings, "Frozen settings",
      "What dbt compiled from them is now plain text. Use a variable for what must vary.");
  add(clocks, "Frozen at the time of dbt's run", "Use `now()` or `current_date` instead.");
  add(inspections, "Inspects the database while compiling",
      "The SQL holds the answer of that moment, which is wrong if the database was empty.");
}

JinjaMacros::JinjaMacros(const Manifest& manifest) {
  for (const auto& [id, entry] : At(manifest.json(), "macros").items()) {
    const std::string package = TextAt(entry, "package_name");
    if (manifest.IsBuiltIn(package)) continue;
    JinjaMacro& macro = by_id_[id];
    macro.package = package;
    macro.pieces = SplitTemplate(TextAt(entry, "macro_sql"));
    macro.callees = TextsAt(At(entry, "depends_on"), "macros");
    by_name_[TextAt(entry, "name")].push_back(&macro);
  }
}

const JinjaMacro* JinjaMacros::Find(const std::string& package, const std::string& name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  for (const JinjaMacro* macro : found->second) {
    if (package.empty() ? found->second.size() == 1 : macro->package == package) return macro;
  }
  return nullptr;
}

void JinjaMacros::Scan(const Words& words, FrozenInputs& frozen) const {
  Seen seen;
  ScanWords(words, frozen, seen);
}

void JinjaMacros::Scan(std::span<const Piece> pieces, FrozenInputs& frozen) const {
  Seen seen;
  for (const Piece& piece : pieces) ScanWords(piece.words, frozen, seen);
}

void JinjaMacros::ScanWords(const Words& words, FrozenInputs& frozen, Seen& seen) const {
  for (size_t i = 0; i < words.size(); ++i) {
    NoteBuiltIn(words, i, frozen);
    const auto found = by_name_.find(words[i]);
    if (found == by_name_.end() || i + 1 == words.size() || words[i + 1] != "(") continue;
    for (const JinjaMacro* macro : found->second) ScanMacro(*macro, frozen, seen);
  }
}

void JinjaMacros::ScanMacro(const JinjaMacro& macro, FrozenInputs& frozen, Seen& seen) const {
  if (!seen.insert(&macro).second) return;
  for (const Piece& piece : macro.pieces) ScanWords(piece.words, frozen, seen);
  // Only these show where `adapter.dispatch` leads.
  for (const std::string& id : macro.callees) {
    if (const auto callee = by_id_.find(id); callee != by_id_.end())
      ScanMacro(callee->second, frozen, seen);
  }
}

}  // namespace lakana::dbt
