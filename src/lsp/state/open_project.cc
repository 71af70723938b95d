#include "lsp/state/open_project.h"

#include <algorithm>
#include <set>

#include "base/formats/encoding.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/sql/tokens.h"
#include "lsp/protocol/positions.h"
#include "project/layout.h"
#include "python/dependencies/dependency_files.h"
#include "tasks/source_build.h"

namespace lakana::lsp {
namespace {

// An editor may drop a byte order mark or change line ends, which is no edit. It guesses at a file
// that isn't UTF-8, so there only the saved bytes count.
bool IsEdited(const project::Tree& saved, const std::string& path, const std::string& text) {
  try {
    const std::string bytes = saved.Read(path);
    if (!EncodingOfBom(bytes) && FindInvalidUtf8(bytes)) return false;
    return DecodeSource(bytes, path) != EditorText(text, Encoding::kUtf8).text();
  } catch (const Error&) {
    return true;
  }
}

void AddWords(std::string_view text, std::set<std::string>& words) {
  while (!text.empty()) {
    const size_t length = std::ranges::find_if_not(text, engine::IsWordByte) - text.begin();
    if (length > 0) words.insert(FoldName(text.substr(0, length)));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
}

}  // namespace

OpenProject::OpenProject(fs::path root, const Options& options, const Cancellation& cancel)
    : root_(std::move(root)),
      cancel_(cancel),
      catalog_(root_, options, cancel,
               [this] {
                 compiler_.ForgetCatalog();
                 is_outdated_ = true;
               }),
      // A server doesn't sample a client's files either.
      compiler_(options.remote ? deploy::SourceColumns::kDeclared
                               : deploy::SourceColumns::kSampled) {
  tree_options_.excluded = catalog_.instance_folder();
  catalog_.Refresh(Occasion::kFilesSaved);
}

void OpenProject::SetText(const std::string& path, std::optional<std::string> text) {
  if (text) {
    open_[path] = std::move(*text);
  } else {
    open_.erase(path);
  }
  Overlay(path);
  is_outdated_ = true;
}

void OpenProject::Overlay(const std::string& path) {
  std::map<std::string, project::Tree::File>& files = compiler_.tree().files;
  const auto saved = saved_.files.find(path);
  const auto open = open_.find(path);
  const bool is_saved = saved != saved_.files.end();
  // A file that is on disk but not in the tree is one that a deploy leaves out.
  const auto is_new = [&] {
    std::error_code missing;
    return project::IsDefinitionFile(path) &&
           !fs::exists(fs::symlink_status(root_ / path, missing));
  };
  if (open != open_.end() && (is_saved ? IsEdited(saved_, path, open->second) : is_new())) {
    files[path] = {Sha256(open->second), open->second};
  } else if (is_saved) {
    files[path] = saved->second;
  } else {
    files.erase(path);
  }
}

Stamp OpenProject::StampOfFiles() const {
  Stamp stamp;
  std::error_code gone;
  for (fs::directory_iterator it(root_, gone), end; it != end; it.increment(gone)) {
    const std::string name = it->path().filename();
    if (project::IsDefinitionFolder(name) || name == python::kWheelhouse) {
      stamp.AddTree(it->path());
    } else if (project::IsDefinitionFile(name) || name == ".gitignore" ||
               name == python::kPyprojectPath || name == python::kLockPath) {
      stamp.AddFile(it->path());
    }
  }
  return stamp;
}

void OpenProject::ReadFiles() {
  Stamp stamp = StampOfFiles();
  project::Tree tree = project::ReadTree(root_, tree_options_, cancel_);
  const auto config_of = [](const project::Tree& of) {
    const auto file = of.files.find(project::kConfigFile);
    return file == of.files.end() ? "" : file->second.hash;
  };
  if (config_of(tree) != config_of(saved_)) compiler_.ForgetCatalog();  // It names the project.
  compiler_.tree() = saved_ = std::move(tree);
  for (const auto& [path, text] : open_) Overlay(path);
  stamp_ = std::move(stamp);
}

std::string OpenProject::ListSources() const {
  std::string listings;
  for (const project::Asset& asset : candidate().compilation.manifest.assets) {
    const auto* source = asset.As<project::Source>();
    try {
      if (source != nullptr && asset.problems.empty() &&
          !sources::Pattern(source->pattern).IsInS3())
        listings += tasks::ListSourceFiles(catalog_.context(), *source);
    } catch (const Error& error) {
      LogDebug(error.message);
    }
  }
  return listings;
}

void OpenProject::Refresh(Occasion occasion) {
  catalog_.Refresh(occasion);
  if (occasion == Occasion::kFilesSaved || (stamp_ && StampOfFiles().MayDifferFrom(*stamp_)))
    stamp_.reset();
  is_outdated_ = is_outdated_ || !stamp_ || failure_;
  if (catalog_.IsOnServer()) return;
  if (std::string listings = ListSources(); listings != source_listings_) {
    source_listings_ = std::move(listings);
    compiler_.ForgetSamples();
    is_outdated_ = true;
  }
}

void OpenProject::Update() {
  if (is_outdated_) Compile();
  if (!catalog_.IsOnServer()) return;
  FetchWantedTables();
  if (is_outdated_) Compile();
}

void OpenProject::Compile() {
  is_outdated_ = false;
  // A large file is read only when it is needed, and may have changed by then.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      if (!stamp_) ReadFiles();
      compiler_.Compile(catalog_.context());
      failure_.reset();
      return;
    } catch (...) {
      cancel_.Check();
      failure_ = CurrentError();
      stamp_.reset();
    }
  }
}

// A table is wanted if something names it, unless its columns follow from the project alone.
void OpenProject::FetchWantedTables() {
  const project::Manifest& manifest = candidate().compilation.manifest;
  const auto last_part = [](const std::string& name) {
    return FoldName(name.substr(name.rfind('.') + 1));
  };
  std::set<std::string> named;
  for (const auto& [path, text] : open_) AddWords(text, named);
  for (const auto& [path, hash] : manifest.files) {
    if (path.starts_with("checks/"))
      named.insert(FoldName(fs::path(path).parent_path().filename().native()));
  }
  for (const auto* assets : {&manifest.assets, &manifest.checked_inputs}) {
    for (const project::Asset& asset : *assets) {
      for (const project::Input& input : asset.inputs) named.insert(last_part(input.name));
      for (const project::Check& check : asset.checks) {
        for (const project::Input& input : check.inputs) named.insert(last_part(input.name));
      }
    }
  }
  catalog_.Fetch([&](const std::string& name) {
    const project::Asset* asset = manifest.Find(name);
    if (asset == nullptr) return named.contains(last_part(name));
    return !asset->IsDuckDbSql() || asset->KeepsRows() || asset->inferred.columns.empty();
  });
}

std::string OpenProject::TextOf(const std::string& path) const {
  if (const auto open = open_.find(path); open != open_.end()) return open->second;
  try {
    return saved_.files.contains(path) ? saved_.ReadText(path) : "";
  } catch (const std::exception&) {
    return "";
  }
}

}  // namespace lakana::lsp
