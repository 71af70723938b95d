#include "lsp/workspace.h"

#include <set>

#include "base/paths.h"
#include "lsp/protocol/uris.h"

namespace lakana::lsp {
namespace {

struct Home {
  fs::path root;
  fs::path shown_root;  // The same folder, by way of the links that the editor took.
  std::string path;
};

std::optional<Home> FindHome(const std::string& uri) {
  const std::optional<fs::path> shown = PathOfUri(uri);
  if (!shown) return std::nullopt;
  const fs::path real = ResolveLinks(*shown);
  std::error_code hidden;
  fs::path root = real;
  for (; !fs::exists(root / project::kConfigFile, hidden); root = root.parent_path()) {
    if (root == root.parent_path()) return std::nullopt;
  }
  fs::path shown_root = *shown;
  while (shown_root != shown_root.parent_path() && ResolveLinks(shown_root) != root)
    shown_root = shown_root.parent_path();
  return Home{root, ResolveLinks(shown_root) == root ? shown_root : root,
              real.lexically_relative(root)};
}

}  // namespace

void Workspace::AddFolder(const std::string& uri) {
  folders_.push_back(uri);
  RefreshSoon(Occasion::kTimePassed);
}

void Workspace::RemoveFolder(const std::string& uri) {
  std::erase(folders_, uri);
  RefreshSoon(Occasion::kTimePassed);
}

void Workspace::SetText(const std::string& uri, std::string text, int64_t version) {
  const auto [entry, is_new] = documents_.try_emplace(uri);
  Document& document = entry->second;
  document.text = std::move(text);
  document.version = version;
  is_edited_ = true;
  if (is_new) RefreshSoon(Occasion::kTimePassed);
  if (OpenProject* project = ProjectOf(document)) project->SetText(document.path, document.text);
}

void Workspace::Close(const std::string& uri) {
  const auto closed = documents_.extract(uri);
  if (closed.empty()) return;
  const Document& document = closed.mapped();
  if (OpenProject* project = ProjectOf(document)) project->SetText(document.path, std::nullopt);
  RefreshSoon(Occasion::kTimePassed);
}

const Document* Workspace::Find(const std::string& uri) const {
  const auto found = documents_.find(uri);
  return found == documents_.end() ? nullptr : &found->second;
}

void Workspace::RefreshSoon(Occasion occasion) {
  if (refresh_ != Occasion::kFilesSaved) refresh_ = occasion;
}

void Workspace::AssignDocuments() {
  std::set<fs::path> used;
  const auto open = [&](const Home& home) -> OpenProject& {
    used.insert(home.root);
    if (!projects_.contains(home.root)) {
      auto project = std::make_unique<OpenProject>(home.root, options_, cancel_);
      projects_.emplace(home.root, Entry{home.shown_root, std::move(project)});
    }
    return *projects_.at(home.root).project;
  };
  for (const std::string& uri : folders_) {
    if (const auto home = FindHome(uri)) open(*home);
  }
  for (auto& [uri, document] : documents_) {
    const Home home = FindHome(uri).value_or(Home());
    if (home.root != document.root || home.path != document.path) {
      if (OpenProject* old = ProjectOf(document)) old->SetText(document.path, std::nullopt);
      document.root = home.root;
      document.path = home.path;
    }
    if (home.root.empty()) continue;
    OpenProject& project = open(home);
    if (!project.open_files().contains(home.path)) project.SetText(home.path, document.text);
  }
  std::erase_if(projects_, [&](const auto& entry) { return !used.contains(entry.first); });
}

bool Workspace::Update() {
  const std::optional<Occasion> refresh = std::exchange(refresh_, std::nullopt);
  const bool is_edited = std::exchange(is_edited_, false);
  if (!refresh && !is_edited) return false;
  if (refresh) AssignDocuments();
  for (const auto& [root, entry] : projects_) {
    if (refresh) entry.project->Refresh(*refresh);
    entry.project->Update();
  }
  return true;
}

void Workspace::ForEachProject(const std::function<void(const fs::path&, OpenProject&)>& visit) {
  for (const auto& [root, entry] : projects_) visit(root, *entry.project);
}

OpenProject* Workspace::ProjectOf(const Document& document) {
  const auto found = projects_.find(document.root);
  return found == projects_.end() ? nullptr : found->second.project.get();
}

std::string Workspace::UriOf(const fs::path& root, const std::string& path) const {
  for (const auto& [uri, document] : documents_) {
    if (document.path == path && document.root == root) return uri;
  }
  return UriOfPath(projects_.at(root).shown_root / path);
}

}  // namespace lakana::lsp
