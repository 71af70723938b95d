#include "base/text.h"

#include <algorithm>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/error.h"

namespace lakana {
namespace {

using namespace std::string_literals;

TEST(Text, NamesFoldCaseAndNormalization) {
  EXPECT_EQ(FoldName("CAF\u00C9"), FoldName("cafe\u0301"));
  EXPECT_EQ(FoldName("Maße"), FoldName("MASSE"));
  EXPECT_EQ(FoldColumn("GRÖßE"), FoldColumn("größe"));
  EXPECT_NE(FoldColumn("Maße"), FoldColumn("Masse"));
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  EXPECT_EQ(Suggest("onwer", {"tags", "owner"}), "did you mean `owner`?");
  EXPECT_EQ(Suggest("bronze.orders", {"silver.orders"}), "did you mean `silver.orders`?");
  EXPECT_EQ(Suggest("schedule", {"tags", "owner"}), "");
}

TEST(Text, DecodesWhatEditorsSave) {
  EXPECT_EQ(DecodeSource("\xEF\xBB\xBFx\r\ny\rz\n", "f"), "x\ny\nz\n");
  EXPECT_EQ(DecodeSource("\xFF\xFEx\0\x3D\xD8\x00\xDE"s, "f"), "x\U0001F600");
  EXPECT_EQ(DecodeSource("\xFE\xFF\0x\0\xE9"s, "f"), "xé");
}

TEST(Text, RefusesBytesThatAreNoText) {
  for (const std::string& bytes : {"caf\xE9"s, "x\0y\0"s, "\xFF\xFE\x3D\xD8"s, "\xFF\xFEx"s}) {
    EXPECT_THROW(DecodeSource(bytes, "f"), Error) << EscapeControls(bytes);
  }
}

RC_GTEST_PROP(Text, JoinUndoesSplit, (const std::string& text)) {
  RC_ASSERT(Join(Split(text, ','), ",") == text);
}

RC_GTEST_PROP(Text, EscapedTextIsSafeForATerminal, (const std::string& bytes)) {
  const std::string text = EscapeControls(bytes);
  RC_ASSERT(!FindInvalidUtf8(text).has_value());
  RC_ASSERT(std::ranges::none_of(text, [](unsigned char byte) { return byte < 0x20; }));
}

}  // namespace
}  // namespace lakana
