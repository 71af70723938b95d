#include "server/local_page.h"

#include <mutex>
#include <set>

#include "access/sessions.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/text.h"
#include "catalog/clones.h"
#include "instance/instance.h"
#include "platform/install.h"
#include "platform/subprocess.h"
#include "project/compile.h"
#include "project/files/checkout.h"
#include "server/json_reply.h"
#include "server/page.h"
#include "server/requests.h"
#include "server/service.h"
#include "server/tree_watch.h"

namespace lakana::server {
namespace {

constexpr int64_t kConnections = 128;
// With this header, an operation that takes a project gets the files that `lakana run` would send.
constexpr const char* kWorkingTreeHeader = "lakana-working-tree";

HttpOptions OptionsFor(Fd listener) {
  HttpOptions options;
  options.listener = std::move(listener);
  options.max_connections = kConnections;
  return options;
}

bool IsUnprotectedClone(instance::Instance& instance, const std::string& name) {
  bool is_clone = false;
  instance.services().database.Read([&](db::Transaction& tx) {
    const auto environment = catalog::FindEnvironment(tx, name);
    is_clone = environment && !catalog::SourceIdOf(tx, *environment).empty() &&
               !catalog::IsProtected(tx, *environment);
  });
  return is_clone;
}

// The tests run as `lakana test`, in our own working folder, which sets up an instance for them.
HttpReply AnswerUnitTests(const std::string& body, const Cancellation& cancel) {
  UnitTestRequest request;
  try {
    request = DecodeJson<UnitTestRequest>(ParseJson(body, "the request"));
  } catch (const Error& error) {
    throw Error(ErrorKind::kUsage, error.message, "send an `environment` and an `asset`");
  }
  const Captured ran = Capture({{kRunningProgram, "--local", "--output=json", "test",
                                 "--env=" + request.environment, "--select=" + request.asset}},
                               "", cancel);
  if (const Json report = Json::parse(ran.out, nullptr, false); report.contains("cases"))
    return JsonReply(report);
  for (const std::string& line : Split(ran.err, '\n')) {
    if (const Json failure = Json::parse(line, nullptr, false); failure.contains("error"))
      return JsonReply(failure, TraitsOf(ErrorFromJson(failure["error"]).kind).http_status);
  }
  throw Error(ErrorKind::kInternal, "`lakana test` " + DescribeExit(ran.status));
}

}  // namespace

class LinkSignIn : public SignIn {
 public:
  SignInMethod Method() const override { return SignInMethod::kLink; }

  std::string NewCode() {
    std::string code = NewId();
    const std::scoped_lock lock(mutex_);
    codes_.insert(Sha256(code));
    return code;
  }

  std::string Start(const std::string& credential) override {
    const std::scoped_lock lock(mutex_);
    if (codes_.erase(Sha256(credential)) == 0) {
      throw Error(ErrorKind::kUnauthenticated, "the link was already used, or is an old one",
                  "press Enter where `lakana ui` runs, for a new one");
    }
    std::string secret = access::NewSessionSecret();
    sessions_.insert(Sha256(secret));
    return secret;
  }

  void End(const std::string& secret) override {
    const std::scoped_lock lock(mutex_);
    sessions_.erase(Sha256(secret));
  }

  void Admit(HttpHead& /*head*/, const std::string& secret) override {
    const std::scoped_lock lock(mutex_);
    if (sessions_.contains(Sha256(secret))) return;
    throw Error(ErrorKind::kUnauthenticated, "this browser isn't signed in",
                "open the link that `lakana ui` prints");
  }

 private:
  std::mutex mutex_;  // Guards the two sets, which hold hashes.
  std::set<std::string> codes_;
  std::set<std::string> sessions_;
};

struct LocalPage::Parts {
  Parts(instance::Instance& instance, Fd listener, fs::path project)
      : instance(instance),
        project(std::move(project)),
        watch(this->project, instance.LoadTreeOptions()),
        service(instance, api::LocalCaller(instance), std::string(catalog::kDefaultEnvironment)),
        page(instance.services().settings, sign_in,
             [this](HttpHead head) { return Open(std::move(head)); }),
        server(OptionsFor(std::move(listener)),
               [this](HttpHead head) { return page.Open(std::move(head)); }) {}

  // Called only for a browser that is signed in.
  std::unique_ptr<Exchange> Open(HttpHead head) {
    if (head.path == "/working-tree") {
      return AnswerWith([this](auto&, const Cancellation& cancel) {
        if (project.empty()) return JsonReply(EncodeJson(WorkingTree()));
        const std::string revision = watch.Revision(cancel);
        return JsonReply(EncodeJson(WorkingTree{project::ProjectName(project), revision}));
      });
    }
    if (head.path == "/unit-tests" && head.method == "POST") return AnswerWith(AnswerUnitTests);
    if (!head.headers.contains(kWorkingTreeHeader)) return service.Open(std::move(head));
    return AnswerWith([this, head](const std::string& body, const Cancellation& cancel) {
      RoutedRequest routed = ReadTarget(head.method, head.path, head.query);
      const api::Operation& operation = *routed.route->operation;
      if (project.empty() || operation.transfer.upload != api::Upload::kProject)
        throw Error(ErrorKind::kUsage, "there is no working tree for this request to take");
      ReadBody(routed, body);
      routed.request.caller = api::LocalCaller(instance);
      const std::string& environment = routed.request.environment;
      const project::Checkout checkout(
          project, {environment, std::nullopt, IsUnprotectedClone(instance, environment)}, cancel);
      routed.request.upload = checkout.path();
      routed.request.is_from_wire = false;
      return JsonReply(api::Invoke(instance, operation, routed.request, cancel).body);
    });
  }

  instance::Instance& instance;
  const fs::path project;
  TreeWatch watch;
  LinkSignIn sign_in;
  Service service;
  Page page;
  // Declared last, so that requests end before the members they use are destroyed.
  HttpServer server;
};

LocalPage::LocalPage(instance::Instance& instance, Fd listener, fs::path project)
    : parts_(std::make_unique<Parts>(instance, std::move(listener), std::move(project))) {}

LocalPage::~LocalPage() = default;

std::string LocalPage::NewLinkCode() { return parts_->sign_in.NewCode(); }

}  // namespace lakana::server
