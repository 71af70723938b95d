// The tables that one project is checked against: those of its embedded instance, those of a
// server, or none. All that it writes is in a temporary folder.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "instance/instance.h"
#include "lsp/options.h"
#include "lsp/state/instance_copy.h"
#include "lsp/state/server_tables.h"

namespace lakana::lsp {

// Why the files and the catalog are looked at again.
enum class Occasion : bool { kTimePassed, kFilesSaved };

class CatalogView {
 public:
  // `changed` is called whenever the context or its catalog is no longer the same.
  CatalogView(const fs::path& root, const Options& options, const Cancellation& cancel,
              std::function<void()> changed);

  const query::Context& context() const { return copy_ ? copy_->context() : empty_; }
  const fs::path& instance_folder() const { return folder_; }
  // Says why tables may be missing from the view.
  const std::optional<Error>& problem() const { return problem_; }

  void Refresh(Occasion occasion);

  // A server's tables join the catalog only once they are wanted. Both do nothing without a server.
  void Fetch(const std::function<bool(const std::string& name)>& wanted);
  std::vector<std::string> NamesOnServer() const;
  bool IsOnServer() const { return server_.has_value(); }

 private:
  void CopyInstance();
  void AskServer(const std::function<void()>& ask);

  const Options& options_;
  const std::function<void()> changed_;
  const fs::path folder_;
  TempDir temporary_{fs::temp_directory_path(), "lakana-"};
  instance::Instance scratch_;
  const query::Context empty_;
  std::optional<Error> problem_;

  std::unique_ptr<InstanceCopy> copy_;
  Stamp copied_;

  std::optional<ServerTables> server_;
  SteadyClock::time_point next_listing_;
  bool is_server_silent_ = false;
};

}  // namespace lakana::lsp
