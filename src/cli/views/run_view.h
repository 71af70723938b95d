// Shows a run: its progress while it lasts, and its summary.
#pragma once

#include <map>
#include <string>

#include "api/messages/runs.h"
#include "base/clock.h"

namespace lakana::cli {

// Shows progress on standard error. A terminal gets one line that is redrawn or, under NO_COLOR, a
// line for each change. Any other output gets a line when a task is to be retried, and one every 30
// seconds.
class RunProgress {
 public:
  RunProgress() = default;
  RunProgress(const RunProgress&) = delete;
  RunProgress& operator=(const RunProgress&) = delete;
  ~RunProgress() { Clear(); }

  // `details` lists the tasks that changed since the last call.
  void Update(const api::RunDetails& details);

 private:
  std::string Status() const;
  void Clear();

  std::map<std::string, records::TaskState> states_;
  SteadyClock::time_point start_ = SteadyClock::now();
  SteadyClock::time_point last_line_ = start_;
  std::string waiting_;
  bool drawn_ = false;
};

// The table of tasks goes to standard output; warnings, failures and the outcome to standard error.
void ShowRun(const api::RunDetails& details);

// Returns text such as "3 succeeded, 1 failed".
std::string CountStates(const std::vector<api::Task>& tasks);

// Shows in brief a run that the same command goes on to resume.
void ShowContinuedRun(const api::RunDetails& details);

}  // namespace lakana::cli
