#include "api/operation.h"

#include <set>

#include <gmock/gmock.h>

#include "api/instance.h"

namespace lakana::api {
namespace {

TEST(Operations, HaveUniqueNamesRoutesAndParameters) {
  std::set<std::string_view> names;
  std::set<std::string_view> routes;
  ASSERT_FALSE(AllOperations().empty());
  for (const Operation& operation : AllOperations()) {
    SCOPED_TRACE(operation.name);
    EXPECT_TRUE(names.insert(operation.name).second);
    EXPECT_TRUE(routes.insert(operation.route).second);
    EXPECT_THAT(std::string(operation.route),
                testing::MatchesRegex("(GET|POST|PUT|PATCH|DELETE) /[a-z{}/_-]+"));
    std::set<std::string_view> parameters;
    for (const Parameter& parameter : operation.parameters) {
      EXPECT_TRUE(parameters.insert(parameter.name).second) << parameter.name;
    }
  }
}

class InvokeTest : public testing::Test {
 protected:
  // The type of the error, or "" if there is none.
  std::string_view Refusal(const Operation& operation, const std::string& principal,
                           const Json& parameters = Json::object()) {
    try {
      Invoke(instance_, operation, {parameters, {}, "dev", principal}, cancel_);
      return "";
    } catch (const Error& error) {
      return TraitsOf(error.kind).name;
    }
  }

  Cancellation cancel_;
  TempDir folder_{fs::temp_directory_path()};
  Instance instance_{{folder_.path()}};
};

TEST_F(InvokeTest, DeniesEveryOperationToACallerWithoutRights) {
  instance_.services().database.Write([](db::Transaction& tx) {
    tx.Execute(
        "INSERT INTO principals (id, name, name_key, is_admin) VALUES ('1', 'guest', 'guest', 0)");
  });
  for (const Operation& operation : AllOperations()) {
    EXPECT_EQ(Refusal(operation, "guest"), "forbidden") << operation.name;
    EXPECT_EQ(Refusal(operation, "nobody"), "not_found") << operation.name;
  }
}

TEST_F(InvokeTest, TakesOnlyTheDeclaredParameters) {
  const Operation& list = FindOperation("runs.list");
  EXPECT_EQ(Refusal(list, "admin", {{"limit", 1}}), "");
  EXPECT_EQ(Refusal(list, "admin", {{"limit", "1"}}), "usage");
  EXPECT_EQ(Refusal(list, "admin", {{"limits", 1}}), "usage");
  EXPECT_EQ(Refusal(FindOperation("runs.start"), "admin"), "usage");
}

}  // namespace
}  // namespace lakana::api
