#include "cli/commands/change_commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/messages/changes.h"
#include "api/messages/environments.h"
#include "base/text.h"
#include "cli/checkout.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/deploy_view.h"
#include "cli/views/policy_view.h"

namespace lakana::cli {
namespace {

// Renders the table with two spaces before each line.
std::string Indented(const TextTable& table) {
  std::string out;
  for (const std::string& line : Split(table.Render(), '\n')) {
    if (!line.empty()) out += "  " + line + "\n";
  }
  return out;
}

std::string TypeChange(const query::ColumnChange& change) {
  const bool has_both = !change.before.empty() && !change.after.empty();
  return change.before + (has_both ? " -> " : "") + change.after;
}

std::string RenderStale(const api::Plan& plan) {
  const std::string all = Count(plan.assets, "asset");
  if (plan.stale.empty()) return fmt::format("\nStale: none of {}\n", all);
  TextTable table({"asset", "why"});
  for (const api::StaleAsset& stale : plan.stale) {
    std::vector<std::string> reasons;
    for (const tasks::StaleReason& reason : stale.reasons) reasons.push_back(reason.message);
    table.Add({stale.asset, Join(reasons, "; ")});
  }
  return fmt::format("\nStale: {} of {}\n{}", WithThousands(std::ssize(plan.stale)), all,
                     Indented(table));
}

std::string RenderRefresh(const api::Plan& plan) {
  if (plan.refresh.empty()) return "";
  TextTable table({"asset", "how it can be refreshed"});
  for (const project::RefreshCapability& each : plan.refresh) {
    std::vector<std::string> methods;
    for (const refresh::Method method : each.methods) methods.push_back(EnumName(method));
    table.Add({each.asset,
               each.reason.empty()
                   ? Join(methods, ", ")
                   : fmt::format("{}: {}", methods.empty() ? "not known yet" : methods.front(),
                                 std::string(each.reason))});
  }
  return "\nRefresh\n" + Indented(table);
}

std::string RenderNotices(const api::Plan& plan) {
  std::string out;
  for (const tasks::TableNotice& notice : plan.notices)
    out += fmt::format("  {}: {}\n    {}\n", notice.asset, notice.message, notice.hint);
  return out.empty() ? out : "\nAccumulated rows\n" + out;
}

std::string RenderRenames(const api::Plan& plan) {
  if (!plan.renames || plan.renames->empty()) return "";
  TextTable table({"from", "to"});
  for (const auto& [name, kind, from, to] : *plan.renames)
    table.Add(
        {kind == "column" ? name + "." + from : from, kind == "column" ? name + "." + to : to});
  return "\nRenames\n" + Indented(table);
}

std::string RenderPlan(const api::Plan& plan) {
  std::string out = fmt::format("A deploy to {}: {}\n{}", plan.environment,
                                CountChanges(plan.changes), ListChanges(plan.changes));
  out += RenderRenames(plan);
  if (!plan.columns.empty()) {
    TextTable table({"column", "change", "type"});
    for (const auto& [name, change] : plan.columns)
      table.Add({name + "." + change.column, change.change, TypeChange(change)});
    out += "\nColumns\n" + Indented(table);
  }
  if (!plan.broken.empty()) {
    TextTable table({"column", "needs"});
    for (const auto& broken : plan.broken)
      table.Add({broken.table + "." + broken.column, broken.needs});
    out += "\nBroken downstream\n" + Indented(table);
  }
  return out + RenderPolicyExits(plan.policy_exits) + RenderStale(plan) + RenderRefresh(plan) +
         RenderNotices(plan);
}

// Names and messages are users' text, so they stand in a block that nothing in them can end.
std::string CodeBlock(std::string text) {
  constexpr size_t kMostCharacters = 25'000;  // Two blocks must fit in one of GitHub's comments.
  text = EscapeControls(Trim(text), /*keep_layout=*/true);
  if (const std::string_view start = Prefix(text, kMostCharacters); start.size() < text.size())
    text = std::string(start) + "\n(cut short; `lakana plan` shows the rest)";
  std::string fence = "```";
  while (text.find(fence) != kNoPosition) fence += '`';
  return fmt::format("{0}text\n{1}\n{0}\n", fence, text);
}

std::string RenderMarkdown(const api::Plan& plan) {
  std::string out = fmt::format(
      "### Lakana plan: {}\n\n| Changes | Changed columns | Broken columns | Stale assets | "
      "Warnings |\n"
      "|---|--:|--:|--:|--:|\n| {} | {} | {} | {} of {} | {} |\n\n",
      plan.problems.empty() ? "ready to deploy" : Count(std::ssize(plan.problems), "problem"),
      CountChanges(plan.changes), plan.columns.size(), plan.broken.size(), plan.stale.size(),
      plan.assets, plan.warnings.size());
  std::string findings;
  for (const Error& problem : plan.problems) findings += problem.Render() + "\n";
  for (const Error& warning : plan.warnings) findings += "warning: " + warning.Render() + "\n";
  for (const auto& [asset, reason] : plan.unchecked)
    findings += fmt::format("not checked: {}, since {}\n", asset, reason);
  if (!findings.empty()) out += CodeBlock(findings) + "\n";
  return out + "<details open><summary>Details</summary>\n\n" + CodeBlock(RenderPlan(plan)) +
         "\n</details>\n";
}

std::string ValueCell(const std::optional<std::string>& value) {
  constexpr size_t kLongest = 40;
  const std::string text = value.value_or("NULL");
  return CountCharacters(text) <= kLongest ? text : std::string(Prefix(text, kLongest - 3)) + "...";
}

std::vector<std::string> SampleCells(const query::SampleRow& then, const query::SampleRow& now) {
  std::vector<std::string> row;
  for (size_t i = 0; i < now.size(); ++i)
    row.push_back((then.at(i) == now[i] ? "" : ValueCell(then[i]) + " -> ") + ValueCell(now[i]));
  return row;
}

std::string RenderSamples(const query::Differences& diff) {
  std::string out;
  const auto add = [&](const char* which, int64_t all, const auto& samples, const auto& cells) {
    if (samples.empty()) return;
    TextTable table(diff.columns);
    for (const auto& sample : samples) table.Add(cells(sample));
    const std::string shown = all == std::ssize(samples)
                                  ? ""
                                  : fmt::format(" ({} of {})", samples.size(), CountCell(all));
    out += fmt::format("\nRows {}{}\n{}", which, shown, Indented(table));
  };
  const auto whole = [](const query::SampleRow& row) { return SampleCells(row, row); };
  add("added", diff.added, diff.samples.added, whole);
  add("removed", diff.removed, diff.samples.removed, whole);
  add("changed", diff.changed.value_or(0), diff.samples.changed,
      [](const query::ChangedRow& row) { return SampleCells(row.before, row.after); });
  return out;
}

std::string RenderDiff(const api::TableDiff& reply) {
  const query::Differences& diff = reply.differences;
  std::string other = reply.against_env;
  if (reply.snapshot) other = fmt::format("snapshot {}", *reply.snapshot);
  std::string out = fmt::format("{}: {} in {}, {} in {}\n{} added, {} removed", reply.name,
                                Count(diff.rows_before, "row"), other, CountCell(diff.rows_after),
                                reply.environment, CountCell(diff.added), CountCell(diff.removed));
  if (diff.changed) out += fmt::format(", {} changed", CountCell(diff.changed));
  std::vector<std::string> counts;
  for (const auto& [name, rows] : diff.changed_columns)
    counts.push_back(fmt::format("{} in {}", name, CountCell(rows)));
  out += counts.empty() ? "\n" : fmt::format(" ({})\n", Join(counts, ", "));
  if (!diff.schema.empty()) {
    TextTable table({"column", "change", "type"});
    for (const query::ColumnChange& change : diff.schema)
      table.Add({change.column, change.change, TypeChange(change)});
    out += "\nColumns\n" + Indented(table);
  }
  return out + RenderSamples(diff);
}

std::string RenderPromotion(const api::Promotion& promotion) {
  const std::string route = fmt::format("{} to {}", promotion.from, promotion.to);
  if (promotion.objects.empty() && promotion.deploys.empty())
    return fmt::format("Nothing to promote from {}\n", route);
  std::string out = fmt::format("Promoted {}\n", route);
  for (const auto& object : promotion.objects)
    out += fmt::format("  {:<8} {}{}\n", object.change, object.from ? *object.from + " to " : "",
                       object.name);
  for (const auto& [project, changes, version] : promotion.deploys) {
    out += version ? fmt::format("Deployed {} version {}: {}\n", project, CountCell(version),
                                 CountChanges(changes))
                   : fmt::format("Undeployed {}\n", project);
  }
  return out;
}

}  // namespace

int PlanChange(Session& session) {
  const std::string format = session.Has("format") ? session.Text("format") : "text";
  if (format != "text" && format != "markdown") {
    throw Error(ErrorKind::kUsage, fmt::format("`--format` is text or markdown, not `{}`", format),
                "`--output json` gives JSON");
  }
  session.LeaveNoInstance();
  session.ReadSourcesFromProject();
  const auto plan = session.Call(api::kDeploysPlan, {}, CheckoutToRun(session).path());
  session.Finish(plan, [&] {
    if (format == "markdown") return Print(RenderMarkdown(plan));
    SayWarnings(plan.warnings);
    SayUnchecked(plan.unchecked);
    Print(RenderPlan(plan));
    for (const Error& problem : plan.problems) SayError(problem);
  });
  if (plan.problems.empty()) return 0;
  throw Error(ErrorKind::kFailed, "a deploy would be refused: the project has " +
                                      Count(std::ssize(plan.problems), "problem"));
}

int AcknowledgeTable(Session& session) {
  const auto result = session.Call(api::kTablesAcknowledge);
  return session.Finish(result, [&] {
    Print(result.acknowledged.empty()
              ? fmt::format("The runs of {} left nothing to acknowledge\n", result.name)
              : fmt::format("Accepted {} as it is\n", result.name));
  });
}

int DiffTable(Session& session) {
  const auto diff = session.Call(api::kTablesDiff);
  return session.Finish(diff, [&] { Print(RenderDiff(diff)); });
}

int PromoteEnvironment(Session& session) {
  const auto promotion = session.CallConfirmed(api::kEnvironmentsPromote, {});
  return session.Finish(promotion, [&] {
    for (const std::string& warning : promotion.warnings)
      SayWarning({ErrorKind::kInvalid, warning});
    Print(RenderPromotion(promotion));
  });
}

}  // namespace lakana::cli
