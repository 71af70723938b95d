// Shows on standard error how far a command has come, if it takes long.
#pragma once

#include <optional>
#include <string_view>

#include "base/progress.h"

namespace lakana::cli {

// Replaces the terminal's last line. Empty text erases it.
void RedrawLine(std::string_view text);

// A terminal gets one line that is redrawn. Any other output gets a line every ten seconds.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  bool is_drawn_ = false;
  std::optional<ProgressWatch> watch_;
};

}  // namespace lakana::cli
