#include "run/selection.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace lakana::run {
namespace {

// raw.a -> silver.eu.b -> gold.c <- raw.d
project::Manifest Sample() {
  project::Manifest manifest{.assets = {{.name = "gold.c", .parents = {"silver.eu.b", "raw.d"}},
                                        {.name = "raw.a"},
                                        {.name = "raw.d"},
                                        {.name = "silver.eu.b", .parents = {"raw.a"}}}};
  manifest.assets[2].descriptions.tags = {"nightly", "small"};
  return manifest;
}

// The selected names, or the refusal.
std::string Selected(const Selection& selection) {
  const project::Manifest manifest = Sample();
  try {
    const std::vector<bool> selected = SelectAssets(manifest, selection);
    std::vector<std::string> names;
    for (size_t i = 0; i < selected.size(); ++i) {
      if (selected[i]) names.push_back(manifest.assets[i].name);
    }
    return Join(names, " ");
  } catch (const Error& error) {
    EXPECT_EQ(error.kind, ErrorKind::kNotFound);
    return error.Render();
  }
}

TEST(MatchesGlob, TakesTheWholeNameWithoutRegardToCase) {
  EXPECT_TRUE(MatchesGlob("GRÖSSE.t", "grösse.T"));
  EXPECT_FALSE(MatchesGlob("raw.t", "raw.t2"));
  EXPECT_FALSE(MatchesGlob("aw.t", "raw.t"));
  EXPECT_FALSE(MatchesGlob("", "raw.t"));
}

TEST(MatchesGlob, KnowsStarAndQuestionMarkAlone) {
  EXPECT_TRUE(MatchesGlob("a*c", "a.b.c"));
  EXPECT_TRUE(MatchesGlob("*ab**", "aab"));
  EXPECT_TRUE(MatchesGlob("a.?", "a.名"));
  EXPECT_FALSE(MatchesGlob("*??", "名"));
  EXPECT_TRUE(MatchesGlob("a.[1]", "a.[1]"));
  EXPECT_FALSE(MatchesGlob("a.[1]", "a.1"));
}

TEST(SelectAssets, UnitesPatternsAndTags) {
  EXPECT_EQ(Selected({}), "gold.c raw.a raw.d silver.eu.b");
  EXPECT_EQ(Selected({.select = {"silver.*", "tag:small"}}), "raw.d silver.eu.b");
}

TEST(SelectAssets, WalksFromTheNamedAssetsOnly) {
  EXPECT_EQ(Selected({.select = {"*.b"}, .upstream = true}), "raw.a silver.eu.b");
  EXPECT_EQ(Selected({.select = {"raw.a"}, .downstream = true}), "gold.c raw.a silver.eu.b");
  EXPECT_EQ(Selected({.select = {"*.b"}, .upstream = true, .downstream = true}),
            "gold.c raw.a silver.eu.b");
}

TEST(SelectAssets, WalksFromAPlus) {
  EXPECT_EQ(Selected({.select = {"+*.b"}}), "raw.a silver.eu.b");
  EXPECT_EQ(Selected({.select = {"*.b+"}}), "gold.c silver.eu.b");
  EXPECT_EQ(Selected({.select = {"+*.b+"}, .exclude = {"+raw.a"}}), "gold.c silver.eu.b");
}

TEST(SelectAssets, ExcludesLast) {
  EXPECT_EQ(Selected({.select = {"gold.c"}, .exclude = {"*.b", "tag:nightly"}, .upstream = true}),
            "gold.c raw.a");
  EXPECT_EQ(Selected({.exclude = {"*"}}), "`--exclude` leaves no asset to run");
}

TEST(SelectAssets, RefusesAPatternThatMatchesNothing) {
  for (const auto& [pattern, hint] :
       std::map<std::string, std::string>{{"raw", "did you mean `raw.*`?"},
                                          {"b", "did you mean `silver.eu.b`?"},
                                          {"glod.c", "did you mean `gold.c`?"},
                                          {"tag:nighty", "did you mean `tag:nightly`?"},
                                          {"raw.a,raw.d", "repeat the option for each pattern"}}) {
    const auto refusal =
        testing::AllOf(testing::HasSubstr("`" + pattern + "` matches no"), testing::EndsWith(hint));
    EXPECT_THAT(Selected({.select = {"raw.a", pattern}}), refusal);
    EXPECT_THAT(Selected({.exclude = {pattern}}), refusal);
  }
}

}  // namespace
}  // namespace lakana::run
