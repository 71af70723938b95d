// Serving an instance, and logging in to one.
#include "cli/commands/server_commands.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "api/messages/principals.h"
#include "base/formats/shell_word.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands/worker_commands.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "cli/session.h"
#include "instance/instance.h"
#include "project/files/checkout.h"
#include "project/files/upload.h"
#include "server/serve.h"

namespace lakana::cli {
namespace {

constexpr const char* kDefaultHost = "127.0.0.1";
constexpr int64_t kDefaultPort = 8765;
constexpr const char* kFirstProfile = "default";

std::string AddressOf(const std::string& host, int64_t port) {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

std::string UrlOf(const Settings& settings, const std::string& host, int64_t port) {
  return (settings.server_tls_certificate.empty() ? "http://" : "https://") + AddressOf(host, port);
}

// Clients insist on a user's name, although only the token counts.
std::string SqlUrlOf(const Settings& settings, std::string host, const server::Listener& listener) {
  if (!listener.is_loopback && !settings.server_host_names.empty())
    host = std::string(Trim(Split(settings.server_host_names, ',').front()));
  return fmt::format("postgresql://lakana@{}/{}{}", AddressOf(host, listener.port),
                     catalog::kDefaultEnvironment,
                     settings.server_tls_certificate.empty() ? "" : "?sslmode=verify-full");
}

server::Listener ListenForSql(const Session& session, const std::string& host) {
  const int64_t port = session.arguments().value("sql_port", session.settings().server_sql_port);
  return port == 0 && !session.Has("sql_port") ? server::Listener()
                                               : server::Listen(host, port, "--sql-port");
}

void AnnounceServer(const Session& session, const query::Services& services, const std::string& url,
                    const fs::path& token_file) {
  const std::string& sql_url = services.settings.sql_url;
  const std::string folder = services.folder;
  const char* mode = services.settings.team_worker ? "team" : "personal";
  if (session.WantsJson()) {
    Print(DumpJson({{"url", url},
                    {"sql_url", TextOrNull(sql_url)},
                    {"folder", folder},
                    {"mode", mode},
                    {"token_file", token_file.empty() ? Json() : Json(token_file.string())}}) +
          "\n");
    return;
  }
  Say(fmt::format("Serving {} at {}, as a {} server. Ctrl-C stops it.", folder, url, mode));
  if (!sql_url.empty())
    Say(fmt::format("SQL tools connect to {}, with a token as the password.", sql_url));
  if (token_file.empty()) return;
  Say(
      fmt::format("The first admin's token is in {}. Log in with it:\n\n  lakana login --url "
                  "{} --token-stdin < {}\n",
                  token_file.string(), ShellWord(url), ShellWord(token_file.native())));
}

int StartServer(Session& session) {
  if (session.Has("no_worker") && session.Has("jobs"))
    throw Error(
        ErrorKind::kUsage,
        "`--jobs` can't be used with `--no-worker`, since it limits the server's own worker");
  const size_t jobs = WorkerJobs(session);
  const std::string host = session.Has("host") ? session.Text("host") : kDefaultHost;
  instance::InstanceOptions options = session.EmbeddedOptions();
  server::Listener listener = server::Listen(host, session.arguments().value("port", kDefaultPort));
  server::Listener sql_listener = ListenForSql(session, host);
  // A project's own instance that is served on loopback is still personal, and not a team's.
  const bool is_personal = options.serves_one_project && listener.is_loopback;
  if (is_personal) options.settings.project_folder = session.ProjectRoot();
  options.settings.team_worker = !is_personal;
  if (sql_listener.socket)
    options.settings.sql_url = SqlUrlOf(session.settings(), host, sql_listener);
  const auto instance = OpenSharedInstance(std::move(options));
  const std::string url = UrlOf(session.settings(), host, listener.port);
  const auto on_start = [&](const server::Started& started) {
    if (!started.has_tls && !listener.is_loopback) {
      LogWarning(
          "tokens and data travel unencrypted: set LAKANA_SERVER__TLS_CERTIFICATE and "
          "LAKANA_SERVER__TLS_KEY, or put a proxy with TLS in front");
    }
    const auto announce = [&](const std::string& about_work) {
      AnnounceServer(session, instance->services(), url, started.token_file);
      if (!session.WantsJson()) Say(about_work);
    };
    if (session.Has("no_worker")) return announce("Runs wait for a `lakana worker start`.");
    WorkUntilStopped(session, *instance, {.jobs = jobs, .in_server = true},
                     [&](const run::WorkerRecord& worker) {
                       announce("Python assets: " + worker.python_assets);
                     });
  };
  server::ServePort(*instance, std::move(listener.socket), std::move(sql_listener.socket),
                    session.interrupt(), on_start);
  return 0;
}

bool IsSafeForTokens(const std::string& url) {
  return url.starts_with("https://") ||
         std::ranges::any_of(std::array{"http://127.0.0.1", "http://localhost", "http://[::1]"},
                             [&](const std::string& start) {
                               return url == start || url.starts_with(start + ":");
                             });
}

std::string ProfileName(const Session& session, const std::string& otherwise) {
  const std::string name = session.Has("profile")
                               ? session.Text("profile")
                               : EnvironmentVariable("LAKANA_PROFILE").value_or(otherwise);
  if (!name.empty() && EscapeControls(name) == name) return name;
  throw Error(ErrorKind::kUsage, fmt::format("`{}` can't be a profile's name", name));
}

int Login(Session& session) {
  if (!session.Has("url") || !session.Has("token_stdin")) {
    throw Error(ErrorKind::kUsage, "a login needs `--url` and `--token-stdin`",
                "as in `lakana login --url https://lakana.example.com --token-stdin < token.txt`");
  }
  const std::string name = ProfileName(session, kFirstProfile);
  if (IsTerminal(STDIN_FILENO)) Say("Paste the token, then press Enter and Ctrl-D.");
  std::string token = session.ReadInput();
  // PowerShell writes UTF-16.
  if (token.starts_with("\xFF\xFE")) token = DecodeSource(token, "the token");
  const server::Remote remote = MakeRemote(session.Text("url"), token);
  if (!IsSafeForTokens(remote.url)) LogWarning("over http://, the token travels unencrypted");
  const api::Request request{.environment = std::string(catalog::kDefaultEnvironment)};
  const api::Operation& whoami = api::FindOperation(api::kPrincipalsWhoAmI.name);
  const std::string me =
      session
          .Decode<api::Identity>(whoami.name,
                                 server::InvokeRemote(remote, whoami, request, session.interrupt()))
          .principal.name;
  Profiles profiles = Profiles::Load();
  profiles.by_name[name] = remote;
  if (name == kFirstProfile || session.Has("default")) profiles.default_name = name;
  profiles.Save();
  const bool is_default = profiles.default_name == name;
  const Json result = {
      {"profile", name}, {"url", remote.url}, {"principal", me}, {"default", is_default}};
  return session.Finish(result, [&] {
    Say(fmt::format("Logged in to {} as {}. {}", remote.url, me,
                    is_default
                        ? "Commands now go there, unless you pass `--local`."
                        : fmt::format("Commands go there with `--profile {}`.", ShellWord(name))));
  });
}

int Logout(Session& session) {
  Profiles profiles = Profiles::Load();
  const std::string name =
      ProfileName(session, profiles.default_name.empty() ? kFirstProfile : profiles.default_name);
  if (profiles.by_name.erase(name) == 0 && profiles.default_name != name) {
    std::vector<std::string> names;
    for (const auto& [other, remote] : profiles.by_name) names.push_back(other);
    throw Error(ErrorKind::kNotFound, fmt::format("there is no profile `{}`", name),
                names.empty() ? "" : "name one with `--profile`: " + Join(names, ", "));
  }
  if (profiles.default_name == name) profiles.default_name.clear();
  profiles.Save();
  return session.Finish({{"profile", name}}, [&] {
    Say(fmt::format("Removed the profile {}. Its token works until `lakana token revoke` ends it.",
                    name));
  });
}

}  // namespace

int HelpPythonClient(std::string_view job, const Cancellation& interrupt) {
  Session session(Json::object(), interrupt);
  if (job == "name") {
    Print(session.ProjectName());
  } else if (job == "pack-deploy") {
    const Json choice = ParseJson(session.ReadInput(), "the client's choice");
    const project::Checkout checkout(
        session.ProjectRoot(),
        {Member<std::string>(choice, "environment")
             .value_or(std::string(catalog::kDefaultEnvironment)),
         Member<std::string>(choice, "ref"), choice.value("working_tree", false)},
        interrupt);
    project::PackProject(checkout.path(), STDOUT_FILENO, interrupt);
  } else if (job == "serve") {
    instance::InstanceOptions options = session.EmbeddedOptions();
    try {
      options.settings.project_folder = session.ProjectRoot();
    } catch (const Error& error) {
      LogDebug(error.message);  // With LAKANA_DATA_DIR set, no project is needed.
    }
    instance::Instance instance(std::move(options));
    server::ServeSocket(instance, api::LocalCaller(instance),
                        std::string(catalog::kDefaultEnvironment), STDIN_FILENO);
  } else {
    throw Error(ErrorKind::kUsage,
                "this program and the `lakana` package are from different releases");
  }
  return 0;
}

std::vector<Command> ServerCommands() {
  return {
      {"server", "Share an instance over HTTP", "lakana server start"},
      {"server start",
       "Serve the embedded instance, and work on its runs, until stopped",
       "lakana server start --port 8765",
       {Value("--host", "ADDRESS", "The address to listen on (default: 127.0.0.1)"),
        Value("--port", "N", "The port; 0 takes a free one (default: 8765)",
              Option::Type::kInteger),
        Value("--sql-port", "N",
              "Also answer queries in PostgreSQL's protocol there; 0 takes a free port",
              Option::Type::kInteger),
        JobsOption(), Flag("--no-worker", "Leave runs and schedules to `lakana worker start`")},
       StartServer},
      {"login",
       "Check a server's token, and save it as a profile",
       "lakana login --url https://lakana.example.com --token-stdin < token.txt",
       {Value("--url", "URL", "The server"),
        Flag("--token-stdin", "Read the token from standard input"),
        Flag("--default", "Make it the default profile, though `--profile` names it")},
       Login},
      {"logout", "Remove a profile, and its token from this machine", "lakana logout", {}, Logout},
  };
}

}  // namespace lakana::cli
