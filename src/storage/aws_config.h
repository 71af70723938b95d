// The region, the endpoint and the credentials, found where AWS's own tools look for them.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "storage/aws_signature.h"

namespace lakana::storage {

// Thread-safe.
class AwsConfig {
 public:
  AwsConfig();

  const std::string& region() const { return region_; }
  const std::string& endpoint() const { return endpoint_; }  // Empty for AWS's own.
  const std::string& ca_bundle() const { return ca_bundle_; }

  // From the variables, a web identity, the profile or the container, in that order. A role's are
  // renewed before they expire. Throws kUsage if there are none.
  AwsCredentials Credentials();

 private:
  // The variable, else the profile's key.
  std::string Setting(const char* variable, const char* key) const;
  AwsCredentials FindCredentials() const;
  AwsCredentials FromWebIdentity(const std::string& token_file) const;

  std::map<std::string, std::string> profile_;
  std::string region_;
  std::string endpoint_;
  std::string ca_bundle_;
  std::mutex mutex_;
  std::optional<AwsCredentials> credentials_;  // Guarded by mutex_.
};

// `2013-07-01T12:00:00Z`, as milliseconds; 0 if it is no such time.
std::int64_t ParseAwsTime(const std::string& text);

}  // namespace lakana::storage
