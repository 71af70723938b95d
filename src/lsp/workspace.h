// The editor's open documents, and the projects that they belong to. A document's project is the
// nearest folder above it that has a `lakana.yaml`.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lsp/state/open_project.h"

namespace lakana::lsp {

struct Document {
  std::string text;
  std::int64_t version = 0;
  fs::path root;     // The folder of its project, with links resolved. Empty if it has none.
  std::string path;  // Its path in that project.
};

class Workspace {
 public:
  Workspace(const Options& options, const Cancellation& cancel)
      : options_(options), cancel_(cancel) {}

  // The project that holds a workspace folder is checked even while none of its files is open.
  void AddFolder(const std::string& uri);
  void RemoveFolder(const std::string& uri);

  // Opens the document if need be.
  void SetText(const std::string& uri, std::string text, std::int64_t version);
  void Close(const std::string& uri);
  const Document* Find(const std::string& uri) const;

  // Makes the next Update look at the disk and the catalog.
  void RefreshSoon(Occasion occasion);
  // Brings every project up to date. Returns whether anything may have changed.
  bool Update();

  // The members below are as of the last Update.

  void ForEachProject(const std::function<void(const fs::path& root, OpenProject&)>& visit);
  OpenProject* ProjectOf(const Document& document);
  // Spells the file's URI as the editor does, which may be through a symbolic link.
  std::string UriOf(const fs::path& root, const std::string& path) const;

 private:
  struct Entry {
    fs::path shown_root;
    std::unique_ptr<OpenProject> project;
  };

  // Opens the projects that documents and folders belong to now, and closes the others.
  void AssignDocuments();

  const Options& options_;
  const Cancellation& cancel_;
  std::vector<std::string> folders_;
  std::map<std::string, Document> documents_;  // By URI.
  std::map<fs::path, Entry> projects_;
  std::optional<Occasion> refresh_;
  bool is_edited_ = false;
};

}  // namespace lakana::lsp
