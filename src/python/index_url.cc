#include "python/index_url.h"

#include <optional>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace lakana::python {
namespace {

// `user:password@`, as a part of `url`; empty if it has none.
std::string_view CredentialsOf(std::string_view url) {
  const size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return {};
  const std::string_view rest = url.substr(scheme + 3);
  return rest.substr(0, rest.substr(0, rest.find('/')).rfind('@') + 1);  // npos + 1 is 0.
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::optional<std::string> byte =
        text[at] == '%' ? FromHex(AsciiLower(text.substr(at + 1, 2))) : std::nullopt;
    decoded += byte.value_or(std::string(1, text[at]));
    if (byte) at += 2;
  }
  return decoded;
}

}  // namespace

std::string PlainUrl(std::string_view url) {
  std::string plain(url);
  if (const std::string_view credentials = CredentialsOf(url); !credentials.empty()) {
    plain.erase(credentials.data() - url.data(), credentials.size());
  }
  while (plain.ends_with('/')) plain.pop_back();
  return plain;
}

std::string RedactPassword(std::string_view text, std::string_view url) {
  std::string_view secret = CredentialsOf(url);
  secret = secret.substr(0, secret.rfind('@'));
  if (secret.ends_with(':')) secret.remove_suffix(1);
  secret.remove_prefix(secret.find(':') + 1);
  if (secret.empty()) return std::string(text);
  return ReplaceAll(ReplaceAll(text, secret, "****"), PercentDecode(secret), "****");
}

const std::string& ExtraIndex(const Settings& settings) {
  const std::string& url = settings.index_url;
  const bool is_web = url.starts_with("https://") || url.starts_with("http://");
  if (url.empty() || (is_web && url.find_first_of("?# \t\r\n") == std::string::npos &&
                      PlainUrl(url).find('@') == std::string::npos)) {
    return url;
  }
  // The value isn't shown: where it is malformed, we can't tell what its password is.
  throw Error(ErrorKind::kUsage, "LAKANA_RUN__INDEX_URL isn't an index's address",
              "it takes `https://[user:password@]host/path`, with no query string; "
              "percent-encode the password");
}

}  // namespace lakana::python
