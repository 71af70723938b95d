#include "cli/session.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "cli/signals.h"
#include "instance/instance.h"
#include "project/compile.h"
#include "python/private_paths.h"
#include "server/task_server.h"

namespace lakana::cli {

Session::Session(Json arguments, const Cancellation& interrupt)
    : arguments_(std::move(arguments)), interrupt_(interrupt) {
  if (Has("output") && !WantsJson() && Text("output") != "table") {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--output` is table or json, not `{}`", Text("output")),
                "`lakana sql` takes `--format csv|json|parquet|xlsx` and `--out FILE`");
  }
  if (Has("reason") && !Has("break_glass"))
    throw Error(ErrorKind::kUsage, "`--reason` requires `--break-glass`");
  SetVerbose(Has("verbose"));
  if (Has("c") && ::chdir(Text("c").c_str()) != 0) {
    throw Error(ErrorKind::kUsage, SystemError("can't go to " + Text("c")).message);
  }
  if (const auto chosen = EnvironmentVariable("LAKANA_ENV"); chosen && !Has("env"))
    SetText("env", *chosen);
  std::vector<std::string> warnings;
  settings_ = Settings::From(ProcessEnvironment(), warnings);
  for (const std::string& warning : warnings) LogWarning(warning);
}

Session::~Session() = default;

std::optional<fs::path> Session::FindProjectRoot() {
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    if (fs::exists(folder / project::kConfigFile)) return folder;
    if (fs::exists(folder / "lakana.yml")) {
      throw Error(ErrorKind::kUsage, (folder / "lakana.yml").string() + " is not read",
                  "rename it to lakana.yaml");
    }
    if (folder == folder.parent_path()) return std::nullopt;
  }
}

fs::path Session::ProjectRoot() const {
  if (auto root = FindProjectRoot()) return std::move(*root);
  throw Error(ErrorKind::kUsage,
              fmt::format("there is no lakana.yaml in {} or above it", fs::current_path().string()),
              "run `lakana init` to start a project, or go to one");
}

std::string Session::ProjectName() const {
  return Has("project") ? Text("project") : project::ProjectName(ProjectRoot());
}

const server::Remote* Session::Remote() {
  if (!has_chosen_ && !Has("local"))
    remote_ = ChooseRemote(Member<std::string>(arguments_, "profile"));
  has_chosen_ = true;
  return remote_ ? &*remote_ : nullptr;
}

instance::InstanceOptions Session::EmbeddedOptions() const {
  const auto chosen = EnvironmentVariable("LAKANA_DATA_DIR");
  const fs::path folder = chosen ? fs::path(*chosen) : ProjectRoot() / ".lakana";
  // With `--project` or a repository, the command means that project, and not this folder's project
  // under a new name.
  const bool names_project = Has("project") || Has("repo");
  return {folder, !chosen && !names_project, settings_, &interrupt_, server::ServeTask};
}

std::string Session::Environment() const {
  return Has("env") ? Text("env") : std::string(catalog::kDefaultEnvironment);
}

void Session::UseInstance(instance::Instance& other) {
  other_instance_ = &other;
  has_chosen_ = true;
  remote_.reset();
  Forget("as");
}

instance::Instance& Session::Instance() {
  if (other_instance_ != nullptr) return *other_instance_;
  if (instance_) return *instance_;
  instance::InstanceOptions options = EmbeddedOptions();
  if (leave_no_instance_ && !fs::exists(options.folder)) {
    options.folder = temporary_.emplace(fs::temp_directory_path(), "lakana-").path();
  }
  instance_ = std::make_unique<instance::Instance>(std::move(options));
  if (!temporary_) python::RememberInstance(query::PrivateFolders(instance_->services()));
  return *instance_;
}

// A script that sets LAKANA_URL has named the server itself.
void Session::NameDestination(const api::Operation& operation, const api::Request& request) {
  if (EnvironmentVariable("LAKANA_URL") && !IsTerminal(STDERR_FILENO)) return;
  const std::optional<Destination> destination = DestinationOf(remote_->url, operation, request);
  if (!destination || destination == destination_) return;
  destination_ = destination;
  if (!WantsJson()) Say(destination->Describe());
}

api::Response Session::Send(std::string_view operation, const Json& more, const fs::path& upload) {
  const api::Operation& declared = api::FindOperation(operation);
  api::Request request{Json::object(), upload, Environment()};
  if (Has("as")) request.act_as = Text("as");
  if (Has("break_glass")) request.break_glass = Text("reason");
  for (const api::Parameter& parameter : declared.parameters()) {
    const std::string key(parameter.name);
    if (arguments_.contains(key)) request.parameters[key] = arguments_[key];
  }
  request.parameters.update(more);
  const Cancellation& cancel = call_interrupt_ != nullptr ? *call_interrupt_ : interrupt_;
  if (const server::Remote* remote = Remote()) {
    NameDestination(declared, request);
    const Cancellation never;
    return server::InvokeRemote(*remote, declared, request, outlasts_interrupt_ ? never : cancel);
  }
  request.caller = api::LocalCaller(Instance());
  return api::Invoke(Instance(), declared, request, cancel);
}

Json Session::Changes(std::string_view operation, Json request, const Json& unset) const {
  for (const api::Parameter& parameter : api::FindOperation(operation).parameters()) {
    const std::string key(parameter.name);
    if (request[key] == unset[key] && (!parameter.required || arguments_.contains(key)))
      request.erase(key);
  }
  return request;
}

Error Session::BadReply(std::string_view operation, const JsonMismatch& mismatch) const {
  const std::string message = fmt::format("the reply to {} {}", operation, mismatch.message);
  if (!remote_) return {ErrorKind::kInternal, message};
  const bool reads = api::FindOperation(operation).route.starts_with("GET ");
  return {
      ErrorKind::kFailed, message,
      fmt::format("{} may run another release than this program's, {}: use the same release "
                  "on both{}",
                  remote_->url, Version(), reads ? "" : ". The operation may have taken effect")};
}

void Session::OutlastInterrupt() {
  outlasts_interrupt_ = true;
  if (Remote() != nullptr) EndOnHangUp();
}

api::Response Session::SendUntilAnswered(std::string_view operation, const Json& more,
                                         std::string_view later) {
  constexpr int64_t kPatienceSeconds = 120;
  constexpr Millis kPause{500};
  std::optional<Cancellation> patience;
  for (;; std::this_thread::sleep_for(kPause)) {
    try {
      return Send(operation, more);
    } catch (Error& error) {
      if (Remote() == nullptr || error.kind != ErrorKind::kUnavailable) throw;
      if (!patience) {
        patience.emplace(&interrupt_, kPatienceSeconds);
        if (!WantsJson()) Say(fmt::format("Waiting for the server: {}", error.message));
      }
      if (!patience->Stopped()) continue;
      error.hint = fmt::format("the run goes on without this command; `{}{}` shows it", later,
                               Has("env") ? " --env " + ShellWord(Text("env")) : "");
      throw;
    }
  }
}

int Session::Finish(const Json& result, const std::function<void()>& show) const {
  if (WantsJson()) {
    Json shown = result;
    if (destination_ && shown.is_object()) {
      shown.emplace("server", destination_->url);
      if (!destination_->environment.empty())
        shown.emplace("environment", destination_->environment);
    }
    Print(DumpJson(shown, 2) + "\n");
  } else {
    show();
  }
  return 0;
}

std::string Session::ReadInput(size_t most) const {
  std::string text;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    interrupt_.Check();
    if (count == 0 || text.size() > most) return text;
    if (count < 0 && errno != EINTR) throw SystemError("can't read standard input");
    if (count > 0) text.append(buffer.data(), count);
  }
}

void Session::Confirm(const std::string& question) {
  if (Has("yes")) return;
  if (!IsTerminal(STDIN_FILENO)) {
    throw Error(ErrorKind::kUsage, "not confirmed: " + question,
                "pass `--yes` to go ahead without a terminal");
  }
  if (!Ask(question)) throw Error(ErrorKind::kUsage, "not confirmed; nothing was changed");
}

bool Session::Ask(const std::string& question) {
  if (const server::Remote* remote = Remote(); remote != nullptr && !destination_)
    Say("This concerns the server " + remote->url);
  SayRaw(EscapeControls(question) + " [y/N] ");
  std::array<char, 256> buffer{};
  const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count <= 0) Say("");  // Ctrl-C and Ctrl-D leave the cursor after the question.
  interrupt_.Check();
  const std::string answer =
      AsciiLower(Trim({buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}));
  return answer == "y" || answer == "yes";
}

}  // namespace lakana::cli
