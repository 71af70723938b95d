// One command's arguments, its project, and its connection to the instance.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/operation.h"
#include "base/settings.h"
#include "cli/destination.h"
#include "server/remote.h"

namespace lakana::instance {
struct InstanceOptions;
}  // namespace lakana::instance

namespace lakana::cli {

// An operation's reply as its struct. `raw` has any download, and the JSON for `--output json`,
// which includes the keys that only a newer server knows.
template <typename T>
struct Reply : T {
  api::Response raw;
};

class Session {
 public:
  // `interrupt` is cancelled by Ctrl-C.
  Session(Json arguments, const Cancellation& interrupt);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Json& arguments() const { return arguments_; }
  bool Has(const char* key) const { return arguments_.contains(key); }
  std::string Text(const char* key) const { return arguments_.value(key, ""); }
  void SetText(const char* key, std::string text) { arguments_[key] = std::move(text); }
  void Set(const char* key, Json value) { arguments_[key] = std::move(value); }
  void Forget(const char* key) { arguments_.erase(key); }
  std::string Environment() const;
  bool WantsJson() const { return Text("output") == "json"; }
  const Settings& settings() const { return settings_; }
  const Cancellation& interrupt() const { return interrupt_; }

  // The nearest folder upward with a `lakana.yaml`. Throws kUsage if there is none.
  std::filesystem::path ProjectRoot() const;
  static std::optional<std::filesystem::path> FindProjectRoot();
  std::string ProjectName() const;

  // Where no instance exists yet, uses an empty one that is gone when the command ends.
  void LeaveNoInstance() { leave_no_instance_ = true; }

  // Makes the project's folder the start of sources' relative paths. Must come before any Call.
  void ReadSourcesFromProject() { settings_.project_folder = ProjectRoot(); }

  // Sends the calls that follow to `other`, as its admin. It must outlive them.
  void UseInstance(instance::Instance& other);

  // The server that calls go to. Null for the embedded instance.
  const server::Remote* Remote();
  instance::InstanceOptions EmbeddedOptions() const;

  // Call this in a command that cancels its work on Ctrl-C. Calls to a server then still work in
  // the short time before the process exits, and a closed terminal ends only the command.
  void OutlastInterrupt();

  // Makes `cancel` stop the calls that follow, in place of `interrupt()`. Null undoes that.
  void InterruptCallsWith(const Cancellation* cancel) { call_interrupt_ = cancel; }

  // Calls the operation. Each parameter comes from `request` if it is set there, and otherwise from
  // the command's argument of the same name. Throws kFailed if the reply doesn't fit its struct.
  template <typename Request, typename T>
  Reply<T> Call(api::Signature<Request, T> operation, const std::type_identity_t<Request>& request,
                const std::filesystem::path& upload = {}) {
    return Decode<T>(operation.name, Send(operation.name, Changes(operation, request), upload));
  }
  template <typename Request, typename T>
  Reply<T> Call(api::Signature<Request, T> operation) {
    return Decode<T>(operation.name, Send(operation.name));
  }

  // Calls an operation that may want a confirmation. If it does, asks the user and calls it again.
  template <typename Request, typename T>
  Reply<T> CallConfirmed(api::Signature<Request, std::variant<T, api::Confirmation>> operation,
                         std::type_identity_t<Request> request,
                         const std::filesystem::path& upload = {}) {
    request.confirmed = request.confirmed || Has("yes");
    auto reply = Call(operation, request, upload);
    if (reply.index() == 0) return {std::move(std::get<0>(reply)), std::move(reply.raw)};
    Confirm(std::get<1>(reply).confirm);
    request.confirmed = true;
    return Call(api::Signature<Request, T>{operation.name}, request, upload);
  }

  // Reads the state of work that a server has taken on, and waits out that server's restart.
  // `later` is the command that shows the work, for the error if the server stays away.
  template <typename Request, typename T>
  Reply<T> Poll(api::Signature<Request, T> operation, const std::type_identity_t<Request>& request,
                std::string_view later) {
    return Decode<T>(operation.name,
                     SendUntilAnswered(operation.name, Changes(operation, request), later));
  }

  // Reads a response into its struct. Throws if it doesn't fit.
  template <typename T>
  Reply<T> Decode(std::string_view operation, api::Response response) const {
    try {
      return {DecodeJson<T>(response.body), std::move(response)};
    } catch (const JsonMismatch& mismatch) {
      throw BadReply(operation, mismatch);
    }
  }

  // Prints `result` as JSON if that was asked for, and otherwise calls `show`. Returns 0.
  int Finish(const Json& result, const std::function<void()>& show) const;
  template <typename T>
  int Finish(const Reply<T>& reply, const std::function<void()>& show) const {
    return Finish(reply.raw.body, show);
  }

  // Reads all of standard input, unless Ctrl-C ends the wait. It may stop once it has more than
  // `most` bytes, which the caller must then refuse.
  std::string ReadInput(std::size_t most = SIZE_MAX) const;

  // Throws kUsage unless the user agrees, or gave --yes.
  void Confirm(const std::string& question);
  // Returns whether the user agrees. REQUIRES: standard input is a terminal.
  bool Ask(const std::string& question);

  // REQUIRES: no `Remote()`.
  instance::Instance& Instance();

 private:
  // Calls the operation with `more`, and with each argument for which it declares a parameter.
  api::Response Send(std::string_view operation, const Json& more = Json::object(),
                     const std::filesystem::path& upload = {});
  api::Response SendUntilAnswered(std::string_view operation, const Json& more,
                                  std::string_view later);

  template <typename Request, typename T>
  Json Changes(api::Signature<Request, T> operation, const Request& request) const {
    return Changes(operation.name, EncodeJson(request), EncodeJson(Request()));
  }
  // Returns the parameters that differ from `unset`, and the required ones that no argument gives.
  Json Changes(std::string_view operation, Json request, const Json& unset) const;

  Error BadReply(std::string_view operation, const JsonMismatch& mismatch) const;

  void NameDestination(const api::Operation& operation, const api::Request& request);

  Json arguments_;
  const Cancellation& interrupt_;
  const Cancellation* call_interrupt_ = nullptr;
  Settings settings_;
  bool leave_no_instance_ = false;
  bool outlasts_interrupt_ = false;
  bool has_chosen_ = false;
  std::optional<server::Remote> remote_;
  std::optional<Destination> destination_;  // The last destination that was announced.
  std::optional<TempDir> temporary_;
  std::unique_ptr<instance::Instance> instance_;
  instance::Instance* other_instance_ = nullptr;
};

}  // namespace lakana::cli
