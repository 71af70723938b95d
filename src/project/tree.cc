#include "project/tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "project/commit_files.h"
#include "project/ignore.h"
#include "project/source_files.h"
#include "project/upload.h"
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
  throw Error(ErrorKind::kInvalid, "the files of this git submodule aren't at hand",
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

class Walker {
 public:
  Walker(Tree& tree, TreeOptions& options, const Cancellation& cancel)
      : tree_(tree),
        options_(options),
        old_hashes_(std::exchange(options.known_hashes, {})),
        cancel_(cancel),
        source_files_(tree.root) {}

  // `own_rules` are those of `.lakanaignore` alone.
  void Walk(const std::string& folder, IgnoreRules rules, IgnoreRules own_rules) {
    for (const std::string name : {".gitignore", ".lakanaignore"}) {
      const std::string path = folder + name;
      if (!fs::is_regular_file(tree_.root / path)) continue;
      const std::string bytes = ReadFile(tree_.root / path);
      // A comment in another encoding does no harm.
      const bool as_is = FindInvalidUtf8(bytes) && bytes.find('\0') == std::string::npos;
      const std::string text = as_is ? ReplaceAll(bytes, "\r\n", "\n") : DecodeSource(bytes, path);
      rules.Add(folder, text);
      if (name == ".lakanaignore") own_rules.Add(folder, text);
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(tree_.root / folder)) {
      cancel_.Check();
      const std::string name = entry.path().filename();
      const bool is_folder = !entry.is_symlink() && entry.is_directory();
      if (IsNeverDeployed(name)) continue;
      if (!is_folder && source_files_.Has(folder + name)) continue;
      if (entry.is_symlink() && source_files_.LieBelow(folder + name)) continue;
      if (rules.Ignores(folder + name, is_folder)) {
        if (!own_rules.Ignores(folder + name, is_folder)) WarnIfAsset(folder + name, is_folder);
        continue;
      }
      try {
        if (is_folder) RefuseMissingSubmodule(entry.path());
        if (is_folder && !IsToolsFolder(entry.path())) Walk(folder + name + "/", rules, own_rules);
        if (!is_folder) Take(entry, folder + name);
      } catch (...) {
        Error error = CurrentError();
        if (error.kind == ErrorKind::kCancelled) throw;
        if (!error.location) error.location = {folder + name};
        if (error.hint.empty()) error.hint = "list it in `.lakanaignore` if no asset needs it";
        tree_.problems.push_back(std::move(error));
      }
    }
  }

 private:
  // The instance's data, a Python virtual environment or an export, whatever they are called.
  bool IsToolsFolder(const fs::path& folder) const {
    return folder == options_.excluded || fs::exists(folder / "pyvenv.cfg") ||
           fs::exists(folder / storage::kExportMarker);
  }

  // Lines such as `*.csv` and `build/` are rarely meant for assets.
  void WarnIfAsset(const std::string& path, bool is_folder) {
    const bool asset = path.starts_with("assets/") &&
                       (is_folder || path.ends_with(".sql") || path.ends_with(".py"));
    const bool seed = path.starts_with("seeds/") &&
                      (is_folder || path.ends_with(".csv") || path.ends_with(".parquet"));
    const bool source = path.starts_with("sources/") && path.ends_with(".yaml");
    const bool check = path.starts_with("checks/") && (is_folder || path.ends_with(".sql"));
    if ((!asset && !seed && !source && !check) || path.find("/.") != std::string::npos) return;
    tree_.warnings.emplace_back(
        ErrorKind::kInvalid, Location{path}, "a `.gitignore` keeps this out of the deploy",
        fmt::format(
            "in `.lakanaignore`, write `!/{0}` to deploy it, or `/{0}` to leave it out quietly",
            path));
  }

  void Take(const fs::directory_entry& entry, const std::string& path) {
    if (entry.is_symlink()) {
      const std::string hint = "put the real file there, or list the link in `.lakanaignore`";
      const std::string top = path.substr(0, path.find('/'));
      if (top == "assets" || top == "seeds" || top == "sources" || top == "checks" ||
          top == kConfigFile) {
        throw Error(ErrorKind::kInvalid, "a symbolic link can't be deployed", hint);
      }
      tree_.links.emplace_back(ErrorKind::kInvalid, Location{path},
                               "a symbolic link is left out of the deploy", hint);
      return;
    }
    if (!entry.is_regular_file()) return;
    if (FindInvalidUtf8(path)) throw Error(ErrorKind::kInvalid, "the file's name is not UTF-8");
    const Fd file = OpenFile(entry.path(), O_RDONLY);
    struct stat status{};
    ::fstat(file.get(), &status);
    if (status.st_size <= kSmallFileBytes) {
      std::string bytes = ReadAll(file.get(), path);
      RefuseLfsPointer(bytes);
      tree_.files[path] = {Sha256(bytes), std::move(bytes)};
      return;
    }
    const std::string signature = fmt::format("{}:{}:{}.{}:{}", status.st_ino, status.st_size,
                                              status.st_ctim.tv_sec, status.st_ctim.tv_nsec, path);
    // A file that is changed twice within one tick of the clock keeps its times.
    const bool settled = std::time(nullptr) > status.st_ctim.tv_sec + 1;
    const auto known = old_hashes_.find(signature);
    const std::string hash =
        known != old_hashes_.end() ? known->second : Sha256OfFile(entry.path());
    if (settled) options_.known_hashes[signature] = hash;
    tree_.files[path] = {hash};
  }

  Tree& tree_;
  TreeOptions& options_;
  std::map<std::string, std::string> old_hashes_;
  const Cancellation& cancel_;
  const SourceFiles source_files_;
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
  if (!files.at(path).bytes) CheckTextSize(path, fs::file_size(root / path));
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
  if (options.is_upload || HasNotes(root)) TakeSendersNotes(tree);
  IgnoreRules exports;
  exports.Add("", "*.[dD][uU][cC][kK][dD][bB]\n*.[dD][uU][cC][kK][dD][bB].wal");
  Walker(tree, options, cancel).Walk("", exports, exports);
  return tree;
}

}  // namespace lakana::project
