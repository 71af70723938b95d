#include "project/read/short_checks.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/formats/units.h"
#include "base/text.h"
#include "catalog/names.h"

namespace lakana::project {
namespace {

using enum YamlNode::Kind;

// A list, or one item by itself.
YamlNode AsList(const YamlNode& node) {
  if (node.kind != kScalar || (!node.quoted && node.scalar.find(',') != std::string::npos))
    return node;
  YamlNode list = node;
  list.kind = kList;
  list.items = {node};
  return list;
}

std::vector<std::string> ReadColumns(const YamlNode& node) {
  std::vector<std::string> columns = AsList(node).TextList();
  if (columns.empty() || std::ranges::count(columns, "") > 0)
    throw node.Problem(fmt::format("`{}` needs the name of a column", node.key));
  return columns;
}

Check NewCheck(CheckKind kind, const YamlNode& place, std::vector<std::string> columns) {
  return {.name = fmt::format("{}_{}", KindName(kind), Join(columns, "_")),
          .kind = kind,
          .path = place.source->path,
          .line = place.line,
          .columns = std::move(columns)};
}

Check ReadAcceptedValues(YamlNode entry) {
  Check check = NewCheck(CheckKind::kAcceptedValues, entry, {entry.key});
  std::erase_if(entry.items, [](const YamlNode& item) { return item.kind == kNull; });
  check.values = AsList(entry).TextList();
  if (!check.values.empty()) return check;
  throw entry.Problem(fmt::format("`{}` has no accepted value", entry.key),
                      fmt::format("list them, as in `{}: [open, closed]`", entry.key));
}

Check ReadReference(const YamlNode& entry) {
  const std::string target = catalog::UnquoteName(Trim(entry.Text()));
  const std::string table = catalog::ParentName(target);
  if (catalog::ParentName(table).empty() || target.ends_with('.')) {
    throw entry.Problem(
        fmt::format("`{}` must refer to a `namespace.table.column`, not `{}`", entry.key, target),
        fmt::format("write it as in `{}: silver.customers.id`", entry.key));
  }
  Check check = NewCheck(CheckKind::kReferences, entry, {entry.key});
  check.inputs = {{table, entry.line}};
  check.values = {target.substr(table.size() + 1)};
  return check;
}

// Reads `name: condition`, or a condition by itself.
Check ReadExpression(const YamlNode& entry, bool is_named) {
  Check check = NewCheck(CheckKind::kExpression, entry, {});
  check.name = is_named ? "expression_" + entry.key : "expression";
  if (entry.kind == kScalar) check.values = {std::string(Trim(entry.scalar))};
  if (!check.values.empty() && !check.values[0].empty()) return check;
  throw entry.Problem("`expression` needs a SQL condition that every row must meet",
                      "write it as in `expression: amount >= 0`, in quotes if it has `: `");
}

Check ReadFreshness(const YamlNode& entry) {
  Check check = NewCheck(CheckKind::kFresh, entry, {entry.key});
  const std::optional<Lookback> age = ParseLookback(entry.Text());
  if (!age || age->seconds == 0) {
    throw entry.Problem(fmt::format("`{}` needs a duration, not `{}`", entry.key, entry.scalar),
                        "write days, hours, minutes and seconds, as in `2d` or `1h30m`");
  }
  check.values = {std::to_string(age->seconds)};
  check.volatile_call = "now()";
  return check;
}

struct NamedChecks {
  bool block = true;  // Whether the checks that are added now do.
  std::vector<Check> all;
  std::map<std::string, size_t> positions;  // By FoldName.

  // A repeated check counts once. `[a_b]` and `[a, b]` are different checks with the same name, so
  // the second gets a number.
  void Add(Check check) {
    const std::string name = check.name;
    check.blocks = block;
    for (int number = 2;; ++number) {
      const auto [found, is_new] = positions.try_emplace(FoldName(check.name), all.size());
      if (is_new) break;
      Check& twin = all[found->second];
      if (twin.columns == check.columns && twin.values == check.values) {
        twin.blocks = twin.blocks || block;
        return;
      }
      check.name = fmt::format("{}_{}", name, number);
    }
    all.push_back(std::move(check));
  }
};

void ReadForm(const YamlNode& form, NamedChecks& checks) {
  if (form.key == "not_null") {
    ReadColumns(form);
    const YamlNode columns = AsList(form);
    for (const YamlNode& item : columns.items)
      checks.Add(NewCheck(CheckKind::kNotNull, item, {item.scalar}));
  } else if (form.key == "unique") {
    const YamlNode keys = AsList(form);
    if (keys.kind != kList || keys.items.empty()) ReadColumns(form);
    for (const YamlNode& key : keys.items)
      checks.Add(NewCheck(CheckKind::kUnique, key, ReadColumns(key)));
  } else if (form.key == "accepted_values" || form.key == "references") {
    if (form.Entries().empty())
      throw form.Problem(fmt::format("`{}` needs the name of a column", form.key));
    for (const YamlNode& entry : form.items)
      checks.Add(form.key == "references" ? ReadReference(entry) : ReadAcceptedValues(entry));
  } else if (form.key == "expression") {
    if (form.items.empty()) checks.Add(ReadExpression(form, false));
    for (const YamlNode& entry : form.items) checks.Add(ReadExpression(entry, form.kind == kMap));
  } else if (form.key == "fresh") {
    if (form.Entries().empty())
      throw form.Problem("`fresh` needs a column and a duration",
                         "write it as in `fresh: {ts: 2d}`");
    for (const YamlNode& entry : form.items) checks.Add(ReadFreshness(entry));
  } else {
    std::vector<std::string> known = {"not_null",   "unique",     "accepted_values",
                                      "references", "expression", "fresh"};
    if (checks.block) known.emplace_back("warn");
    throw form.UnknownKey(known);
  }
}

}  // namespace

std::vector<Check> ReadShortChecks(const YamlNode& checks, Findings& findings) {
  NamedChecks read;
  for (const YamlNode& form : checks.Entries()) {
    read.block = form.key != "warn";
    findings.Check([&] {
      for (const YamlNode& each : read.block ? std::vector{form} : form.Entries())
        findings.Check([&] { ReadForm(each, read); });
    });
  }
  return std::move(read.all);
}

}  // namespace lakana::project
