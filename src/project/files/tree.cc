#include "project/files/tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "platform/file_system.h"
#include "platform/unfinished_file.h"
#include "project/files/commit_files.h"
#include "project/files/git_rules.h"
#include "project/files/ignore.h"
#include "project/files/source_files.h"
#include "project/files/upload.h"
#include "project/layout.h"
#include "python/dependencies/dependency_files.h"
#include "secrets/secret_files.h"
#include "storage/export_target.h"

namespace lakana::project {
namespace {

constexpr off_t kSmallFileBytes = 64 << 10;

bool IsNeverDeployed(std::string_view name) {
  const bool swap_file = name.starts_with(".#") || name.starts_with("~$") || name.ends_with('~') ||
                         (name.starts_with('#') && name.ends_with('#')) || name.ends_with(".swp") ||
                         name.ends_with(".swo") || name == ".DS_Store";
  return swap_file || name == ".git" || name == ".venv" || name == ".lakana" || name == ".env" ||
         name == "__pycache__" || name.starts_with(storage::kExportMarker);
}

void CheckUnchanged(const std::string& path, const std::string& hash, const Tree::File& file) {
  if (hash == file.hash) return;
  throw Error(ErrorKind::kConflict, Location{path}, "the file changed during the deploy",
              "deploy again, or list it in `.lakanaignore` if no asset needs it");
}

void RefuseMissingSubmodule(const fs::path& folder) {
  if (!fs::exists(folder / kMissingSubmodule)) return;
  throw Error(ErrorKind::kInvalid, "the files of this git submodule aren't available",
              "deploy from a clone, after `git submodule update --init`; or list it in "
              "`.lakanaignore` if no asset needs it");
}

void RefuseLfsPointer(std::string_view bytes) {
  if (LfsHashOf(bytes).empty()) return;
  throw Error(
      ErrorKind::kInvalid, "this is a pointer into Git LFS, not the file's content",
      "deploy from a clone, after `git lfs pull`; or list it in `.lakanaignore` if no asset "
      "needs it");
}

Error KeptOutByGit(const std::string& path) {
  return {ErrorKind::kInvalid, Location{path}, "a `.gitignore` keeps this out of the deploy",
          fmt::format(
              "in `.lakanaignore`, write `!/{0}` to deploy it, or `/{0}` to leave it out quietly",
              path)};
}

// The ignore rules that hold in one folder.
struct FolderRules {
  IgnoreRules all;
  IgnoreRules own;          // These rules come from `.lakanaignore` alone.
  bool is_ignored = false;  // Git ignores the folder, but may still track some of its files.
};

// Python code may open any file of its project. Without it, only the definitions are of use.
class Walker {
 public:
  // With `is_selected`, the folder holds a commit or a client's upload, so git's rules have
  // already been applied.
  Walker(Tree& tree, TreeOptions& options, bool is_selected, const Cancellation& cancel)
      : tree_(tree),
        options_(options),
        old_hashes_(std::exchange(options.known_hashes, {})),
        cancel_(cancel),
        source_files_(tree.root),
        is_selected_(is_selected) {
    // Git must never run in a folder that someone else filled.
    if (!tree.commit) git_.emplace(tree.root, cancel);
  }

  void Run() {
    FolderRules rules;
    rules.own.Add("", "*.[dD][uU][cC][kK][dD][bB]\n*.[dD][uU][cC][kK][dD][bB].wal");
    rules.all = rules.own;
    if (git_) rules.is_ignored = git_->AddOuterRules(rules.all);
    const auto defines = [](const std::string& name) {
      return IsDefinitionFolder(name) || IsDefinitionFile(name);
    };
    Walk("", rules, defines);
    ReportIgnoredOptions();
    if (std::ranges::any_of(found_, IsPythonAssetFile)) {
      Walk("", rules, std::not_fn(defines));
      TakeFound();
      std::ranges::move(secrets_, std::back_inserter(tree_.warnings));
      return;
    }
    for (const std::string& path : found_) {
      if (auto warning = WarnIfStray(path)) tree_.warnings.push_back(std::move(*warning));
    }
    std::erase_if(found_, std::not_fn(IsDefinitionFile));
    TakeFound();
    if (!MayUseSpark()) return;
    Walk("", rules, [](const std::string& name) {
      return name == python::kPyprojectPath || name == python::kLockPath ||
             name == python::kWheelhouse;
    });
    TakeFound();
  }

 private:
  // Goes through those of the folder's entries whose names are `wanted`, and all below them.
  void Walk(const std::string& folder, FolderRules rules,
            const std::function<bool(const std::string&)>& wanted = {}) {
    for (const std::string name : {".gitignore", kLakanaIgnoreFile}) {
      const bool is_own = name == kLakanaIgnoreFile;
      const std::string path = folder + name;
      if (!fs::is_regular_file(tree_.root / path)) continue;
      const std::string text = ReadIgnoreFile(tree_.root / path, path);
      rules.all.Add(folder, text);
      if (is_own) rules.own.Add(folder, text);
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(tree_.root / folder)) {
      cancel_.Check();
      const std::string name = entry.path().filename();
      if (IsNeverDeployed(name) || (wanted && !wanted(name))) continue;
      Try(folder + name, [&] { Visit(entry, folder + name, rules); });
    }
  }

  void Visit(const fs::directory_entry& entry, const std::string& path, const FolderRules& rules) {
    const bool is_folder = !entry.is_symlink() && entry.is_directory();
    if (!is_folder && source_files_.Has(path)) return;
    if (entry.is_symlink() && source_files_.LieBelow(path)) return;
    const bool is_named_code = (IsDefinitionFile(path) || path.ends_with(".py")) &&
                               rules.own.TakesBackByName(path, is_folder);
    const bool is_ignored =
        !is_named_code && (rules.is_ignored || rules.all.Ignores(path, is_folder));
    if (is_ignored && rules.own.Ignores(path, is_folder)) return;
    if (is_ignored && !IsTracked(path, is_folder)) return ReportIgnored(path, is_folder, rules.own);
    if (is_folder) RefuseMissingSubmodule(entry.path());
    if (is_folder && IsToolsFolder(entry.path())) return;
    if (rules.own.TakesBackByName(path, is_folder)) {
      taken_back_.insert(path);
    } else if (is_folder ? secrets::IsSecretFolder(path)
                         : secrets::IsSecretName(entry.path().filename().native()) &&
                               !IsDefinitionFile(path)) {
      return LeaveOutSecret(path, "a file of this name usually holds a secret");
    }
    if (is_folder) return Walk(path + "/", {rules.all, rules.own, is_ignored});
    if (entry.is_symlink()) return NoteLink(path);
    if (entry.is_regular_file()) found_.push_back(path);
  }

  // Git's rules don't apply to such a path. A server needs `.lakanaignore`, so that counts too.
  bool IsTracked(const std::string& path, bool is_folder) {
    return is_selected_ || fs::path(path).filename() == kLakanaIgnoreFile ||
           (git_ && git_->Tracks(path, is_folder));
  }

  // Records a failure as a problem of the file at `path`.
  void Try(const std::string& path, const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      Error error = CurrentError();
      if (error.kind == ErrorKind::kCancelled) throw;
      if (!error.location) error.location = {path};
      if (error.hint.empty()) error.hint = "list it in `.lakanaignore` if no asset needs it";
      tree_.problems.push_back(std::move(error));
    }
  }

  // An instance's data, a Python virtual environment or an export, whatever they are called.
  bool IsToolsFolder(const fs::path& folder) const {
    return folder == options_.excluded || fs::exists(folder / "pyvenv.cfg") ||
           fs::exists(folder / storage::kExportMarker) || secrets::IsInstanceFolder(folder);
  }

  // SQL on Spark runs in the project's venv. Front-matter isn't parsed yet, so this may say yes
  // in vain.
  bool MayUseSpark() const {
    return std::ranges::any_of(tree_.files, [&](const auto& entry) {
      const std::string& path = entry.first;
      if (!path.starts_with("assets/") ||
          (!entry.second.bytes && fs::file_size(tree_.root / path) > kMaxTextBytes)) {
        return false;
      }
      std::string text = AsciiLower(tree_.Read(path));
      std::erase(text, '\0');  // It may be in UTF-16.
      return text.find("engine") != std::string::npos && text.find("spark") != std::string::npos;
    });
  }

  void LeaveOutSecret(const std::string& path, std::string_view reason) {
    secrets_.emplace_back(
        ErrorKind::kInvalid, Location{path}, fmt::format("left out of the deploy: {}", reason),
        fmt::format("give tasks their credentials with `lakana secret create`; in `.lakanaignore`, "
                    "write `/{0}` to leave it out quietly, or `!/{0}` to deploy it",
                    path));
  }

  // Lines such as `*.csv` and `build/` are rarely meant for a project's code. Without a macro or a
  // seed's options, assets would still build but give other results, so those refuse the deploy.
  void ReportIgnored(const std::string& path, bool is_folder, const IgnoreRules& own) {
    if (path.starts_with('.') || path.find("/.") != std::string::npos) return;
    if (!HoldsCode(path, is_folder, own)) return;
    const std::string top = path.substr(0, path.find('/'));
    if (top == "macros") {
      tree_.problems.push_back(KeptOutByGit(path));
    } else if (top == "seeds" && path.ends_with(".yaml")) {
      ignored_options_.push_back(path);
    } else {
      tree_.warnings.push_back(KeptOutByGit(path));
    }
  }

  // Whether it is or holds a definition or a Python helper that `.lakanaignore` doesn't list.
  bool HoldsCode(const std::string& path, bool is_folder, const IgnoreRules& own) const {
    if (own.Ignores(path, is_folder)) return false;
    const bool defines = IsDefinitionFolder(path.substr(0, path.find('/')));
    if (!is_folder) return defines ? IsDefinitionFile(path) : path.ends_with(".py");
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(tree_.root / path, unreadable)) {
      cancel_.Check();
      const std::string name = entry.path().filename();
      const bool is_inner_folder = !entry.is_symlink() && entry.is_directory();
      // Other ignored folders, such as `node_modules`, may be too large to search in depth.
      if (IsNeverDeployed(name) || (is_inner_folder && !defines)) continue;
      if (HoldsCode(fmt::format("{}/{}", path, name), is_inner_folder, own)) return true;
    }
    return false;
  }

  // REQUIRES: `found_` has all the seeds.
  void ReportIgnoredOptions() {
    for (const std::string& path : ignored_options_) {
      const bool has_seed = std::ranges::any_of(found_, [&](const std::string& other) {
        return IsDefinitionFile(other) && fs::path(other).replace_extension(".yaml") == path;
      });
      (has_seed ? tree_.problems : tree_.warnings).push_back(KeptOutByGit(path));
    }
  }

  void NoteLink(const std::string& path) {
    const std::string hint = "put the real file there, or list the link in `.lakanaignore`";
    const std::string top = path.substr(0, path.find('/'));
    if (top == "assets" || top == "seeds" || top == "sources" || top == "checks" ||
        top == kConfigFile) {
      throw Error(ErrorKind::kInvalid, "a symbolic link can't be deployed", hint);
    }
    tree_.links.emplace_back(ErrorKind::kInvalid, Location{path},
                             "a symbolic link is left out of the deploy", hint);
  }

  void TakeFound() {
    for (const std::string& path : std::exchange(found_, {})) {
      cancel_.Check();
      Try(path, [&] { Take(path); });
    }
  }

  void Take(const std::string& path) {
    if (FindInvalidUtf8(path)) throw Error(ErrorKind::kInvalid, "the file's name is not UTF-8");
    const Fd file = OpenFile(tree_.root / path, O_RDONLY);
    // Nobody else writes to the files of an upload or a commit.
    if (tree_.commit || !IsSeedFile(path)) return Hash(path, file);
    const UnfinishedFileGuard guard(file, path);
    Hash(path, file);
    guard.CheckUnchanged();
  }

  void Hash(const std::string& path, const Fd& file) {
    struct stat status{};
    ::fstat(file.get(), &status);
    if (status.st_size <= kSmallFileBytes) {
      std::string bytes = ReadAll(file.get(), path);
      RefuseLfsPointer(bytes);
      // Code may name a key's header without holding one.
      if (!IsDefinitionFile(path) && !path.ends_with(".py") && !taken_back_.contains(path) &&
          secrets::HoldsPrivateKey(bytes)) {
        return LeaveOutSecret(path, "it holds a private key");
      }
      tree_.files[path] = {Sha256(bytes), std::move(bytes)};
      return;
    }
    const timespec changed = ChangeTime(status);
    const std::string signature = fmt::format("{}:{}:{}.{}:{}", status.st_ino, status.st_size,
                                              changed.tv_sec, changed.tv_nsec, path);
    // A file that is changed twice within one tick of the clock keeps its times.
    const bool settled = std::time(nullptr) > changed.tv_sec + 1;
    const auto known = old_hashes_.find(signature);
    const std::string hash =
        known != old_hashes_.end() ? known->second : Sha256OfFile(tree_.root / path);
    if (settled) options_.known_hashes[signature] = hash;
    tree_.files[path] = {hash};
  }

  Tree& tree_;
  TreeOptions& options_;
  std::map<std::string, std::string> old_hashes_;
  const Cancellation& cancel_;
  const SourceFiles source_files_;
  const bool is_selected_;
  std::optional<GitRules> git_;
  std::vector<std::string> found_;    // Files that are yet to be read.
  std::set<std::string> taken_back_;  // Paths that `.lakanaignore` names with a `!`.
  std::vector<Error> secrets_;        // Warnings, which matter only where code could miss a file.

  std::vector<std::string> ignored_options_;  // Seeds' YAML files that only git ignores.
};

}  // namespace

std::string Tree::Read(const std::string& path) const {
  const File& file = files.at(path);
  if (file.bytes) return *file.bytes;
  std::string bytes = ReadFile(root / path);
  CheckUnchanged(path, Sha256(bytes), file);
  return bytes;
}

std::string Tree::ReadText(const std::string& path) const {
  const std::optional<std::string>& bytes = files.at(path).bytes;
  CheckTextSize(path, bytes ? bytes->size() : fs::file_size(root / path));
  return DecodeSource(Read(path), path);
}

void Tree::Copy(const std::string& path, const fs::path& to) const {
  CopyAll(OpenFile(root / path, O_RDONLY).get(), OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC).get(),
          path);
  CheckUnchanged(path, Sha256OfFile(to), files.at(path));
}

void CheckTextSize(const std::string& path, uintmax_t bytes) {
  if (bytes <= kMaxTextBytes) return;
  throw Error(ErrorKind::kInvalid, Location{path},
              fmt::format("the file has {}, and the limit is 1 MiB",
                          Count(static_cast<int64_t>(bytes), "byte")),
              "put long lists of values in a seed, and split long SQL among several files");
}

Tree ReadTree(const fs::path& root, TreeOptions& options, const Cancellation& cancel) {
  Tree tree{root};
  const bool has_notes = HasNotes(root);
  if (options.is_upload || has_notes) TakeSendersNotes(tree);
  Walker(tree, options, has_notes, cancel).Run();
  if (!tree.files.contains(kConfigFile) && tree.problems.empty()) {
    tree.problems.emplace_back(ErrorKind::kInvalid, Location{kConfigFile},
                               "the file is ignored, but every deploy needs it",
                               "take it out of `.gitignore` and `.lakanaignore`");
  }
  return tree;
}

}  // namespace lakana::project
