// Tells whether files have changed, without reading them.
#pragma once

#include <filesystem>
#include <string>

namespace lakana::lsp {

class Stamp {
 public:
  // The file may be missing.
  void AddFile(const std::filesystem::path& path);
  // Adds all that lies below the folder. It follows no link.
  void AddTree(const std::filesystem::path& folder);

  bool IsSameAs(const Stamp& other) const { return text_ == other.text_; }
  // A file that is changed twice within one tick of the clock keeps its times, so a stamp that was
  // taken just after a change proves nothing.
  bool MayDifferFrom(const Stamp& earlier) const { return earlier.is_early_ || !IsSameAs(earlier); }

 private:
  std::string text_;
  bool is_early_ = false;
};

}  // namespace lakana::lsp
