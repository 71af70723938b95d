#include "lsp/state/catalog_view.h"

#include "base/paths.h"
#include "storage/own_places.h"
#include "test_runner/workbench.h"

namespace lakana::lsp {
namespace {

instance::InstanceOptions ScratchOptions(const fs::path& folder, const fs::path& root,
                                         const Settings& settings) {
  instance::InstanceOptions options{folder / "instance", true, settings};
  options.settings.database_url.clear();
  options.settings.storage_root.clear();
  options.settings.project_folder = root;
  return options;
}

}  // namespace

CatalogView::CatalogView(const fs::path& root, const Options& options, const Cancellation& cancel,
                         std::function<void()> changed)
    : options_(options),
      changed_(std::move(changed)),
      folder_(ResolveLinks(options.data_folder.value_or(root / ".lakana"))),
      scratch_(ScratchOptions(temporary_.path(), root, options.settings)),
      empty_(test_runner::OpenEnvironment(scratch_, api::LocalCaller(scratch_), options.environment,
                                          cancel)) {
  if (options.remote) {
    server_.emplace(*options.remote, empty_);
  } else if (!options.settings.database_url.empty() ||
             fs::exists(folder_ / storage::kPostgresSign)) {
    problem_.emplace(ErrorKind::kUsage, "the instance is on PostgreSQL",
                     "`lakana login` to its server, and restart the editor");
  }
}

void CatalogView::Refresh(Occasion occasion) {
  if (!server_) return CopyInstance();
  const SteadyClock::time_point start = SteadyClock::now();
  if ((occasion != Occasion::kFilesSaved || is_server_silent_) && start < next_listing_) return;
  problem_.reset();
  AskServer([&] { server_->List(); });
  // A server that keeps us waiting in vain mustn't hold up the editor often.
  is_server_silent_ = problem_ && SteadyClock::now() - start > std::chrono::seconds(2);
  next_listing_ = SteadyClock::now() + std::chrono::minutes(is_server_silent_ ? 10 : 1);
}

void CatalogView::CopyInstance() {
  Stamp stamp = StampOfInstance(folder_);
  if (!stamp.MayDifferFrom(copied_)) return;
  std::unique_ptr<InstanceCopy> copy;
  try {
    if (instance::HoldsInstance(folder_))
      copy = std::make_unique<InstanceCopy>(folder_, empty_, options_.environment);
    problem_.reset();
  } catch (const Error& error) {
    empty_.cancel.Check();
    if (error.kind == ErrorKind::kConflict) return;  // The last copy serves until the next try.
    problem_ = error;
  }
  changed_();
  copy_ = std::move(copy);
  copied_ = std::move(stamp);
}

void CatalogView::Fetch(const std::function<bool(const std::string&)>& wanted) {
  if (server_ && !problem_) AskServer([&] { server_->Fetch(wanted); });
}

void CatalogView::AskServer(const std::function<void()>& ask) {
  try {
    ask();
  } catch (...) {
    empty_.cancel.Check();
    problem_ = CurrentError();
  }
  if (server_->TakeChange()) changed_();
}

std::vector<std::string> CatalogView::NamesOnServer() const {
  return server_ ? server_->Names() : std::vector<std::string>();
}

}  // namespace lakana::lsp
