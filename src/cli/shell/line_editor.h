// Reads lines from the terminal with libedit, which is loaded only when a shell opens.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace lakana::cli {

// A process may have only one.
class LineEditor {
 public:
  // Returns the words that may replace `word`, in the text that was typed so far.
  using Completer =
      std::function<std::vector<std::string>(const std::string& word, const std::string& line)>;

  // An empty `history_file` keeps the history only as long as this object.
  LineEditor(std::filesystem::path history_file, Completer complete);

  // Returns nothing after Ctrl-D, or if a signal came.
  std::optional<std::string> Read(const char* prompt) const;
  void Remember(const std::string& statement) const;

 private:
  const std::filesystem::path history_file_;
};

}  // namespace lakana::cli
