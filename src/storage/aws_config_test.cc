#include "storage/aws_config.h"

#include <cstdlib>

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/files.h"

namespace lakana::storage {
namespace {

class AwsConfigTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL",
                             "AWS_ENDPOINT_URL_S3", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"})
      ::unsetenv(name);
    ::setenv("AWS_CONFIG_FILE", (folder_.path() / "config").c_str(), 1);
    ::setenv("AWS_SHARED_CREDENTIALS_FILE", (folder_.path() / "none").c_str(), 1);
  }

  std::string S3Under(std::string_view config) const {
    WriteFile(folder_.path() / "config", config);
    const AwsEndpoint s3 = AwsConfig().s3();
    return s3.scheme + s3.host + " " + s3.path;
  }

 private:
  TempDir folder_{fs::temp_directory_path()};
};

TEST_F(AwsConfigTest, TheRegionGivesTheEndpoint) {
  EXPECT_EQ(S3Under(""), "https://s3.us-east-1.amazonaws.com ");
  EXPECT_EQ(S3Under("[default]\nregion = cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn ");
  EXPECT_EQ(S3Under("[profile default]\nregion = eu-west-1\nendpoint_url = "
                    "http://all\nignore_configured_endpoint_urls = true"),
            "https://s3.eu-west-1.amazonaws.com ");
}

TEST_F(AwsConfigTest, AVariableComesBeforeAServiceAndThatBeforeTheProfile) {
  const std::string profile =
      "[default]\n  endpoint_url = http://all/\n  sqs =\n    endpoint_url = http://sqs\n";
  const std::string services =
      "  services = own\n[services own]\ns3 =\n  endpoint_url = http://s3:9/a/b/\nsts =\n  "
      "endpoint_url = http://sts\n";
  EXPECT_EQ(S3Under(profile), "http://all ");
  EXPECT_EQ(S3Under(profile + services), "http://s3:9 /a/b");
  EXPECT_THROW(S3Under("[default]\nservices = missing"), Error);
  ::setenv("AWS_ENDPOINT_URL", "http://variable", 1);
  EXPECT_EQ(S3Under(profile + services), "http://variable ");
  ::unsetenv("AWS_ENDPOINT_URL");
}

}  // namespace
}  // namespace lakana::storage
