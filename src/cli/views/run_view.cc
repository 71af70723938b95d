#include "cli/views/run_view.h"

#include <unistd.h>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/formats/units.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/views/progress_line.h"

namespace lakana::cli {
namespace {

constexpr std::chrono::seconds kHeartbeat{30};

std::string WaitingCell(const std::optional<api::Waiting>& waiting) {
  return waiting ? waiting->message : "";
}

std::string TaskTable(const std::vector<api::Task>& tasks) {
  const bool any_waits =
      std::ranges::any_of(tasks, [](const api::Task& task) { return task.waiting.has_value(); });
  std::vector<std::string> header = {"asset", "state", "attempt", "time", "rows"};
  const bool any_refreshed =
      std::ranges::any_of(tasks, [](const api::Task& task) { return task.refresh.has_value(); });
  if (any_refreshed) header.emplace_back("refresh");
  if (any_waits) header.emplace_back("waits for");
  TextTable table(std::move(header), {2, 3, 4});
  for (const api::Task& task : tasks) {
    std::vector<std::string> row = {task.asset, EnumName(task.state),
                                    task.attempt == 0 ? "" : CountCell(task.attempt),
                                    ElapsedCell(task.elapsed_ms), CountCell(task.rows)};
    if (any_refreshed)
      row.push_back(task.refresh ? refresh::Explain({*task.refresh, task.refresh_reason}) : "");
    if (any_waits) row.push_back(WaitingCell(task.waiting));
    table.Add(std::move(row));
  }
  return table.Render();
}

void SayFailure(const std::string& asset, Error error, const std::string& run_id) {
  if (error.hint.empty() && error.kind == ErrorKind::kStorage)
    error.hint = "fix the disk or the store, and go on with `lakana runs resume`";
  if (error.hint.empty()) {
    const bool python = error.location && error.location->path.ends_with(".py");
    error.hint = python ? fmt::format("its output is in `lakana runs logs {} --task {}`", run_id,
                                      ShellWord(asset))
                        : "correct it, and go on with `lakana runs resume`";
  }
  Say(fmt::format("\n{} failed:", asset));
  SayError(error);
}

void SayTaskWarnings(const std::vector<api::Task>& tasks) {
  for (const api::Task& task : tasks) {
    for (const std::string& warning : task.warnings)
      SayWarning({ErrorKind::kInvalid, task.asset + ": " + warning});
  }
}

std::string DescribePiece(const api::BackfillPiece& piece) {
  const std::string period = fmt::format("from {} to {}", piece.from, piece.to);
  if (piece.pieces == 1) return "Period " + period;
  return fmt::format("Piece {} of {}, {}", WithThousands(piece.piece), WithThousands(piece.pieces),
                     period);
}

// Prints the checks that didn't pass, and returns a line that counts all checks.
std::string ShowChecks(const std::vector<api::Task>& tasks, const std::string& run_id) {
  using enum records::CheckState;
  std::map<records::CheckState, int64_t> counts;
  std::vector<const api::CheckOutcome*> unpassed;
  TextTable table({"check", "state", "bad rows"}, {2});
  for (const api::Task& task : tasks) {
    for (const api::CheckOutcome& check : task.checks) {
      ++counts[check.state];
      if (check.state == kPassed) continue;
      unpassed.push_back(&check);
      const bool withheld = !check.bad_rows && check.state != kErrored;
      table.Add({check.check, EnumName(check.state),
                 withheld ? "(withheld)" : CountCell(check.bad_rows)});
    }
  }
  if (counts.empty()) return "";
  if (!unpassed.empty()) Print("\n" + table.Render());
  std::string hint;
  for (const api::CheckOutcome* check : unpassed) {
    if (check->error) {
      Say(fmt::format("\nThe check {} couldn't run:", check->check));
      SayError(*check->error);
    } else if (hint.empty() && check->state != kErrored) {
      hint = fmt::format("; `lakana check rows {} {}` shows bad rows", run_id,
                         ShellWord(check->check));
    }
  }
  std::vector<std::string> parts;
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", WithThousands(count), EnumName(state)));
  return "Checks: " + Join(parts, ", ") + hint;
}

}  // namespace

void RunProgress::Update(const api::RunDetails& details) {
  using enum records::TaskState;
  const std::string waiting = WaitingCell(details.waiting);
  if (waiting != std::exchange(waiting_, waiting) && !waiting.empty()) {
    Clear();
    Say("The run waits for " + waiting);
  }
  const bool lists_tasks = IsTerminal(STDERR_FILENO) && !IsFancy(STDERR_FILENO);
  for (const api::Task& task : details.tasks) {
    states_[task.asset] = task.state;
    if (lists_tasks && task.state != kPending && task.state != kRetrying)
      Say(fmt::format("{}: {}", task.asset, EnumName(task.state)));
    if (task.state != kRetrying || !task.error) continue;
    Clear();
    Say(fmt::format("{}: attempt {} failed, and it will be tried again: {}", task.asset,
                    CountCell(task.attempt), Split(task.error->Headline(), '\n').front()));
  }
  if (IsFancy(STDERR_FILENO)) {
    RedrawLine(Status());
    drawn_ = true;
  } else if (SteadyClock::now() - last_line_ >= kHeartbeat) {
    last_line_ = SteadyClock::now();
    Say(Status());
  }
}

std::string RunProgress::Status() const {
  using enum records::TaskState;
  size_t ended = 0;
  size_t failed = 0;
  std::vector<std::string> active;
  for (const auto& [asset, state] : states_) {
    if (state == kRunning) {
      active.push_back(asset);
    } else if (state == kRetrying) {
      active.push_back(asset + " (waiting to retry)");
    } else if (state != kPending) {
      ++ended;
    }
    if (state == kFailed) ++failed;
  }
  const auto elapsed =
      std::chrono::duration_cast<std::chrono::seconds>(SteadyClock::now() - start_);
  return fmt::format("[{}/{}{}] {}  {}", ended, states_.size(),
                     failed > 0 ? fmt::format(", {} failed", failed) : "",
                     FormatSeconds(elapsed.count()), Join(active, ", "));
}

void RunProgress::Clear() {
  if (std::exchange(drawn_, false)) RedrawLine("");
}

std::string CountStates(const std::vector<api::Task>& tasks) {
  using enum records::TaskState;
  std::vector<std::string> parts;
  for (const records::TaskState state : {kSucceeded, kFresh, kFailed, kUpstreamFailed, kDiscarded,
                                         kCancelled, kStaged, kRunning, kRetrying, kPending}) {
    if (const int64_t count = std::ranges::count(tasks, state, &api::Task::state); count > 0)
      parts.push_back(fmt::format("{} {}", WithThousands(count), EnumName(state)));
  }
  return Join(parts, ", ");
}

void ShowRun(const api::RunDetails& details) {
  using enum records::RunState;
  const api::Run& run = details.run;
  if (run.stale && details.tasks.empty()) return Say("Nothing is stale.");
  const std::string id = run.id.substr(0, 8);
  if (run.backfill) Say(DescribePiece(*run.backfill) + ":");
  Print(TaskTable(details.tasks));
  const std::string checks = ShowChecks(details.tasks, id);
  SayTaskWarnings(details.tasks);
  for (const api::Task& task : details.tasks) {
    if (task.state == records::TaskState::kFailed && task.error)
      SayFailure(task.asset, *task.error, id);
  }
  const Colour unfailed = run.state == kSucceeded ? Colour::kGreen : Colour::kYellow;
  Say(checks.empty() ? "" : "\n" + checks);
  SayRaw(fmt::format(
      "Run {} {}", id,
      Paint(STDERR_FILENO, run.state == kFailed ? Colour::kRed : unfailed, EnumName(run.state))));
  const bool timed = run.note.empty() && run.elapsed_ms;
  Say(fmt::format("{}{}: {}", timed ? " in " + ElapsedCell(run.elapsed_ms) : "",
                  run.note.empty() ? "" : " (" + run.note + ")", CountStates(details.tasks)));
  if (run.atomic && run.state != kSucceeded && run.state != kRunning)
    Say("The run is atomic, so nothing was published");
  const bool has_pieces_left =
      run.state != kRunning && run.backfill && run.backfill->piece < run.backfill->pieces;
  if (run.state == kCancelled || !run.note.empty() || has_pieces_left)
    Say(fmt::format("hint: `lakana runs resume {}` builds what is left", id));
}

void ShowContinuedRun(const api::RunDetails& details) {
  const api::Run& run = details.run;
  if (run.backfill && run.state == records::RunState::kSucceeded) {
    int64_t rows = 0;
    for (const api::Task& task : details.tasks) rows += task.rows.value_or(0);
    Say(fmt::format("{}: wrote {} in {}", DescribePiece(*run.backfill), Count(rows, "row"),
                    ElapsedCell(run.elapsed_ms)));
  }
  SayTaskWarnings(details.tasks);
}

}  // namespace lakana::cli
