// The four examples of the page "Signature Calculations for the Authorization Header" in the
// Amazon S3 API reference.
#include "storage/aws_signature.h"

#include <gmock/gmock.h>

#include "base/hash.h"

namespace lakana::storage {
namespace {

using testing::EndsWith;

std::string Authorization(SignedParts request, std::string_view body = {}) {
  constexpr int64_t kMay24th2013 = 1'369'353'600'000;
  request.headers["host"] = "examplebucket.s3.amazonaws.com";
  request.body_hash = Sha256(body);
  return Sign(request, {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
              "us-east-1", kMay24th2013)
      .at("authorization");
}

TEST(AwsSignature, GetObject) {
  EXPECT_EQ(Authorization({"GET", "/test.txt", {}, {{"range", "bytes=0-9"}}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

TEST(AwsSignature, PutObject) {
  const HttpHeaders headers = {{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                               {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  EXPECT_THAT(Authorization({"PUT", "/test$file.text", {}, headers}, "Welcome to Amazon S3."),
              EndsWith("=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));
}

TEST(AwsSignature, AParameterWithoutAValue) {
  EXPECT_THAT(Authorization({"GET", "/", {{"lifecycle", ""}}}),
              EndsWith("=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
}

TEST(AwsSignature, ListObjects) {
  EXPECT_THAT(Authorization({"GET", "/", {{"prefix", "J"}, {"max-keys", "2"}}}),
              EndsWith("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

}  // namespace
}  // namespace lakana::storage
