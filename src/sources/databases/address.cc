#include "sources/databases/address.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/error_code.h"
#include "base/text.h"

namespace lakana::sources {
namespace {

int DefaultPortOf(Address::System system) {
  return system == Address::System::kPostgres ? 5432 : 3306;
}

// Returns the text before the first `mark`, and leaves what follows it in `rest`.
std::string_view TakeUntil(std::string_view& rest, char mark) {
  const std::string_view taken = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

}  // namespace

Address Address::Parse(std::string_view url, const std::string& secret) {
  const auto malformed = [&](std::string_view why) {
    return Error(ErrorKind::kInvalid,
                 fmt::format("the secret `{}` isn't a database's URL: {}", secret, why),
                 "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE or mysql://..., with `@`, "
                 "`/`, `?`, `&` and `%` in the password as %40, %2F, %3F, %26 and %25");
  };
  const auto decode = [&](std::string_view text) {
    std::string plain;
    for (size_t i = 0; i < text.size(); ++i) {
      auto byte = static_cast<unsigned char>(text[i]);
      if (byte == '%') {
        const char* digits = text.data() + i + 1;
        i += 2;
        if (i >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
          throw malformed("a `%` isn't followed by two hexadecimal digits");
      }
      if (byte == 0) throw malformed("it holds a NUL");
      plain += static_cast<char>(byte);
    }
    return plain;
  };
  Address address;
  std::string_view rest = Trim(url);
  // SQLAlchemy's URLs also name a driver, as in `postgresql+psycopg`.
  const std::string scheme = Split(AsciiLower(TakeUntil(rest, ':')), '+').front();
  if (scheme == "mysql" || scheme == "mariadb") address.system = System::kMysql;
  if (!rest.starts_with("//") ||
      (address.system != System::kMysql && scheme != "postgresql" && scheme != "postgres"))
    throw malformed("it starts with neither postgresql:// nor mysql://");
  rest.remove_prefix(2);
  if (const size_t at = rest.rfind('@'); at != kNoPosition) {
    std::string_view login = rest.substr(0, at);
    if (login.find_first_of("/?") != kNoPosition)
      throw malformed("a `/` or `?` comes before an `@`");
    address.user = decode(TakeUntil(login, ':'));
    address.password = decode(login);
    rest.remove_prefix(at + 1);
  }
  std::string_view path = TakeUntil(rest, '?');
  std::string_view server = TakeUntil(path, '/');
  address.database = decode(path);
  if (server.starts_with('[')) {
    address.host = decode(TakeUntil(server, ']').substr(1));
    TakeUntil(server, ':');
  } else {
    address.host = decode(TakeUntil(server, ':'));
  }
  std::string port(server);
  while (!rest.empty()) {
    std::string_view option = TakeUntil(rest, '&');
    const std::string name = decode(TakeUntil(option, '='));
    if (address.options.contains("password")) address.after_password.push_back(name);
    address.options[name] = decode(option);
  }
  for (const auto& [name, member] : {std::pair("host", &address.host),
                                     {"port", &port},
                                     {"user", &address.user},
                                     {"password", &address.password}}) {
    if (auto option = address.options.extract(name)) *member = option.mapped();
  }
  const int64_t number =
      port.empty() ? DefaultPortOf(address.system) : ParseInteger(port).value_or(0);
  if (number < 1 || number > 65535) throw malformed("its port isn't a number from 1 to 65535");
  address.port = static_cast<int>(number);
  if (address.host.empty() || address.host.find(',') != kNoPosition)
    throw malformed("it must name one host");
  return address;
}

std::string Address::Endpoint() const {
  return host.find(':') == kNoPosition ? fmt::format("{}:{}", host, port)
                                       : fmt::format("[{}]:{}", host, port);
}

void Address::Restrict(const std::string& hosts, bool is_confined) {
  is_restricted = is_confined || !hosts.empty();
  if (!is_restricted) return;
  const std::string wanted = AsciiLower(Endpoint());
  for (const std::string& entry : Split(hosts, ',')) {
    const std::string listed = AsciiLower(Trim(entry));
    if (wanted == listed || wanted == fmt::format("{}:{}", listed, DefaultPortOf(system))) return;
  }
  throw Error(ErrorKind::kForbidden,
              fmt::format("sources may not connect to {}", EscapeControls(Endpoint())),
              fmt::format("have the operator add it to {}", kHostsSetting))
      .With(ErrorCode::kUnlistedHost);
}

void Address::AllowOnly(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, value] : options) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error(
        ErrorKind::kInvalid,
        fmt::format("the connection's URL can't have the option `{}` here", EscapeControls(name)),
        fmt::format("it may have {}", fmt::join(names, ", ")));
  }
}

Millis Address::ConnectTimeout() const {
  const auto given = options.find("connect_timeout");
  const int64_t seconds = given == options.end() ? 0 : ParseInteger(given->second).value_or(0);
  return std::chrono::seconds(seconds > 0 ? std::min<int64_t>(seconds, 3600) : 10);
}

}  // namespace lakana::sources
