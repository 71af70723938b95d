#include "pgwire/login.h"

#include <fmt/format.h>

#include "access/tokens.h"
#include "base/settings.h"
#include "base/text.h"
#include "pgwire/protocol/sql_error.h"
#include "pgwire/session.h"

namespace lakana::pgwire {
namespace {

constexpr size_t kMostLoginBytes = 10'000;
constexpr std::string_view kProtocolOption = "_pq_.";

// Returns nothing if the client came only to cancel a query.
std::optional<Startup> AwaitStartup(const Port& port, Link& link, const Cancellation& cancel) {
  // A client may ask once for each kind of encryption.
  for (int requests = 0; requests <= 2; ++requests) {
    FirstMessage message = link.ReceiveFirst(kMostLoginBytes, cancel);
    if (auto* startup = std::get_if<Startup>(&message)) return std::move(*startup);
    if (const auto* key = std::get_if<SessionKey>(&message)) {
      port.cancel(*key);
      return std::nullopt;
    }
    if (std::holds_alternative<TlsRequest>(message) && port.tls != nullptr && !link.HasTls()) {
      link.StartTls(*port.tls, cancel);
    } else {
      link.output() += 'N';
      link.Flush(cancel);
    }
  }
  throw SqlError(sqlstate::kProtocolViolation, "the client asks for encryption again and again");
}

// This comes before the request for the password, so that no token travels unencrypted.
void CheckWayIn(const Port& port, const Visitor& visitor) {
  if (visitor.is_over_limit) {
    throw SqlError(sqlstate::kTooManyConnections, "the server has too many connections",
                   "try again, or raise LAKANA_SERVER__MAX_CONNECTIONS");
  }
  if (visitor.link.HasTls() || visitor.link.IsLoopback() ||
      port.services.settings.server_sql_without_tls)
    return;
  throw SqlError(sqlstate::kInvalidAuthorization, "a connection from another machine must use TLS",
                 port.tls != nullptr
                     ? "connect with `sslmode=verify-full`"
                     : "give the server LAKANA_SERVER__TLS_CERTIFICATE, or set "
                       "LAKANA_SERVER__SQL_WITHOUT_TLS on a network that you trust");
}

std::string AskForToken(Link& link, const Startup& startup, const Cancellation& cancel) {
  std::vector<std::string> options;
  for (const auto& [name, value] : startup.parameters) {
    if (name.starts_with(kProtocolOption)) options.push_back(name);
  }
  if (startup.minor_version > 0 || !options.empty()) PutProtocolVersion(link.output(), options);
  // Only a token's hash is stored, so SCRAM's challenge can't be answered for it.
  PutAuthentication(link.output(), Authentication::kSendPassword);
  link.Flush(cancel);
  const ClientMessage message = link.Receive(kMostLoginBytes, cancel);
  if (const auto* reply = std::get_if<PasswordMessage>(&message))
    return std::string(Trim(reply->password));
  throw SqlError(sqlstate::kProtocolViolation, "the client sent no password",
                 "give a token as the password");
}

// `options` holds settings as on a command line: `-c name=value --name=value`.
std::map<std::string, std::string> SettingsIn(const Startup& startup) {
  std::map<std::string, std::string> settings;
  for (const auto& [name, value] : startup.parameters) {
    if (FindInvalidUtf8(name) || FindInvalidUtf8(value))
      throw SqlError(sqlstate::kCharacterNotInRepertoire,
                     "a connection's parameter is not UTF-8 text");
    if (name == "user" || name == "database" || name.starts_with(kProtocolOption)) continue;
    if (name != "options") {
      settings[name] = value;
      continue;
    }
    for (std::string word : Split(ReplaceAll(value, "\\ ", "\n"), ' ')) {
      if (word.starts_with("-c") || word.starts_with("--")) word.erase(0, 2);
      const size_t equals = word.find('=');
      if (equals == kNoPosition || equals == 0) continue;
      settings[ReplaceAll(word.substr(0, equals), "-", "_")] =
          ReplaceAll(word.substr(equals + 1), "\n", " ");
    }
  }
  return settings;
}

// Returns warnings. Some drivers always send their machine's time zone, so that can't be an error.
std::vector<Error> ApplySettings(const Startup& startup, Variables& variables) {
  std::vector<Error> warnings;
  for (const auto& [name, value] : SettingsIn(startup)) {
    try {
      variables.Set({name, value});
    } catch (const Error& error) {
      if (AsciiLower(name) != "timezone") throw;
      warnings.push_back(error);
    }
  }
  variables.KeepAsDefaults();
  return warnings;
}

void LogInAndServe(const Port& port, Visitor& visitor) {
  Link& link = visitor.link;
  const Cancellation cancel(&visitor.control.life(), port.services.settings.server_idle_timeout);
  const std::optional<Startup> startup = AwaitStartup(port, link, cancel);
  if (!startup) return;
  CheckWayIn(port, visitor);
  const std::string token = AskForToken(link, *startup, cancel);
  const access::Caller caller = port.services.database.Read(
      [&](db::Transaction& tx) { return access::Authenticate(tx, token); });
  visitor.control.SetToken(token);

  SessionFacts facts{visitor.key.number, caller.name, std::string(catalog::kDefaultEnvironment),
                     Variables(caller.name)};
  const std::vector<Error> warnings = ApplySettings(*startup, facts.variables);
  if (const auto named = startup->parameters.find("database");
      named != startup->parameters.end() && !named->second.empty()) {
    facts.environment = named->second;
  }
  Session session(link, visitor.control, port.services, port.slots, std::move(facts));
  try {
    session.Admit();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kNotFound) throw;
    throw SqlError(sqlstate::kInvalidCatalogName, error.message,
                   "the database is an environment, such as `dev`");
  }
  PutAuthentication(link.output(), Authentication::kAccepted);
  PutSessionKey(link.output(), visitor.key);
  for (const Error& warning : warnings) PutError(link.output(), Severity::kWarning, warning);
  session.Serve();
}

}  // namespace

void ServeVisitor(const Port& port, Visitor& visitor) {
  try {
    try {
      LogInAndServe(port, visitor);
    } catch (const std::exception&) {
      Error error = visitor.control.reason().value_or(CurrentError());
      error.offset.reset();
      if (error.kind == ErrorKind::kTimeout) error.hint.clear();
      PutError(visitor.link.output(), Severity::kFatal, error);
      visitor.link.Flush(visitor.control.life());
    }
  } catch (const Disconnected&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
}

}  // namespace lakana::pgwire
