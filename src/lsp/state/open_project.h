// One project as the editor has it: its files on disk, with unsaved text in their place, compiled
// as `validate` would compile them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "deploy/recompiler.h"
#include "lsp/state/catalog_view.h"

namespace lakana::lsp {

// Paths are relative to the project.
class OpenProject {
 public:
  // `root` has its links resolved.
  OpenProject(fs::path root, const Options& options, const Cancellation& cancel);

  // Gives a file the editor's text, or with nothing, returns it to what is on disk.
  void SetText(const std::string& path, std::optional<std::string> text);
  const std::map<std::string, std::string>& open_files() const { return open_; }

  // Notices what has changed on disk and in the catalog.
  void Refresh(Occasion occasion);
  // Compiles the project if anything has changed.
  void Update();

  // The members below describe the project as of the last Update.

  // Set if the project couldn't be compiled at all. Its candidate is then empty.
  const std::optional<Error>& failure() const { return failure_; }
  const CatalogView& catalog() const { return catalog_; }
  deploy::Recompiler& compiler() { return compiler_; }
  const deploy::Candidate& candidate() const { return compiler_.candidate(); }
  // Returns the file's text as the editor has it, or would show it. Empty if it isn't text.
  std::string TextOf(const std::string& path) const;

 private:
  Stamp StampOfFiles() const;
  void ReadFiles();
  std::string ListSources() const;
  void Overlay(const std::string& path);
  void Compile();
  void FetchWantedTables();

  const fs::path root_;
  const Cancellation& cancel_;
  CatalogView catalog_;
  deploy::Recompiler compiler_;
  std::map<std::string, std::string> open_;
  project::TreeOptions tree_options_;
  project::Tree saved_;
  std::optional<Stamp> stamp_;  // Empty until `saved_` has been read.
  std::string source_listings_;
  bool is_outdated_ = true;
  std::optional<Error> failure_;
};

}  // namespace lakana::lsp
