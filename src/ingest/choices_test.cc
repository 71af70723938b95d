#include "ingest/choices.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace lakana::ingest {
namespace {

TEST(Choices, EveryOneThatIsNotFreeTextRefusesNonsense) {
  for (const ChoiceSpec& spec : AllChoices()) {
    if (spec.key == "null_text" || spec.key == "sheet") continue;
    EXPECT_THROW(CheckChoice(spec.key, {"nonsense"}), Error) << spec.key;
  }
  EXPECT_THROW(CheckChoice("trim", {"true", "false"}), Error);
  EXPECT_THROW(CheckChoice("encoding", {"latin1//IGNORE"}), Error);
}

TEST(Choices, TypesInEitherLanguage) {
  EXPECT_EQ(ParseColumnType(" BigInt ").ToString(), "long");
  EXPECT_EQ(ParseColumnType("NUMERIC(9, 2)").ToString(), "decimal(9,2)");
  EXPECT_EQ(ParseColumnType("timestamp with time zone").ToString(), "timestamptz");
  EXPECT_EQ(ParseColumnType("struct<A: text[], b: int>").ToString(),
            "struct<A: list<string>, b: int>");
  for (const char* type : {"", "decimal", "decimal(39,0)", "map<int, int>", "struct<>", ">"}) {
    EXPECT_THROW(ParseColumnType(type), Error) << type;
  }
}

TEST(Choices, TheColumnsFlagSplitsOutsideBracketsAndQuotes) {
  std::vector<std::string> parts;
  for (const auto& [name, type] : ParseColumnsFlag(R"(a <5:int, p:decimal(9,2),"x,""y:":text)")) {
    parts.insert(parts.end(), {name, type});
  }
  EXPECT_EQ(parts,
            (std::vector<std::string>{"a <5", "int", "p", "decimal(9,2)", "x,\"y:", "text"}));
  for (const char* flag : {"", "id", "id:long,", "id:long,ID:int"}) {
    EXPECT_THROW(ParseColumnsFlag(flag), Error) << flag;
  }
}

}  // namespace
}  // namespace lakana::ingest
