#include "cli/views/progress_line.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"

namespace lakana::cli {

void RedrawLine(std::string_view text) {
  const size_t columns = TerminalWidth(STDERR_FILENO);
  const size_t room = (columns < 2 ? 80 : columns) - 1;
  std::string line(Prefix(EscapeControls(text), room));
  while (DisplayWidth(line) > room) line = Prefix(line, CountCharacters(line) - 1);
  SayRaw("\r\x1b[K" + line);
}

ProgressLine::ProgressLine() {
  if (!IsFancy(STDERR_FILENO)) {
    watch_.emplace(Millis(10'000), Millis(10'000), Say);
    return;
  }
  watch_.emplace(Millis(1000), Millis(200), [this](const std::string& status) {
    is_drawn_ = true;
    RedrawLine(status);
  });
}

ProgressLine::~ProgressLine() {
  watch_.reset();
  if (is_drawn_) RedrawLine("");
}

}  // namespace lakana::cli
