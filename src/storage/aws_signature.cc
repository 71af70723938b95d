#include "storage/aws_signature.h"

#include <sodium.h>

#include <vector>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

namespace lakana::storage {
namespace {

std::string Hmac(std::string_view key, std::string_view text) {
  crypto_auth_hmacsha256_state state;
  std::string digest(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_init(&state, reinterpret_cast<const unsigned char*>(key.data()),
                              key.size());
  crypto_auth_hmacsha256_update(&state, reinterpret_cast<const unsigned char*>(text.data()),
                                text.size());
  crypto_auth_hmacsha256_final(&state, reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

// Our parameters' names need no escapes, so they are already in the order of their encoded forms.
std::string Query(const SignedParts& request) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : request.query)
    pairs.push_back(name + "=" + PercentEncode(value));
  return Join(pairs, "&");
}

}  // namespace

std::string RequestTarget(const SignedParts& request) {
  return PercentEncode(request.path, "/") + (request.query.empty() ? "" : "?" + Query(request));
}

HttpHeaders Sign(const SignedParts& request, const AwsCredentials& credentials,
                 const std::string& region, int64_t now) {
  std::string time = FormatTime(now).substr(0, 19) + "Z";
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  HttpHeaders headers = request.headers;
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = request.body_hash;
  if (!credentials.session_token.empty())
    headers["x-amz-security-token"] = credentials.session_token;

  std::vector<std::string> names;
  std::string lines;
  for (const auto& [name, value] : headers) {
    names.push_back(name);
    lines += fmt::format("{}:{}\n", name, value);
  }
  const std::string canonical = Join({request.method, PercentEncode(request.path, "/"),
                                      Query(request), lines, Join(names, ";"), request.body_hash},
                                     "\n");
  const std::vector<std::string> scope = {time.substr(0, 8), region, "s3", "aws4_request"};
  std::string key = "AWS4" + credentials.secret;
  for (const std::string& part : scope) key = Hmac(key, part);
  const std::string signature =
      Hmac(key, Join({"AWS4-HMAC-SHA256", time, Join(scope, "/"), Sha256(canonical)}, "\n"));
  headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                  credentials.key_id, Join(scope, "/"), Join(names, ";"), ToHex(signature));
  return headers;
}

}  // namespace lakana::storage
