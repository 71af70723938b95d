#include "iceberg/evolution.h"

#include <gmock/gmock.h>

namespace lakana::iceberg {
namespace {

using enum TypeId;

Type StructOf(std::vector<Field> fields) { return {.id = kStruct, .fields = std::move(fields)}; }

std::vector<std::string> Changes(const Evolution& evolution) {
  std::vector<std::string> texts;
  texts.reserve(evolution.changes.size());
  for (const SchemaChange& change : evolution.changes) texts.push_back(change.ToString());
  return texts;
}

TEST(Evolve, NumbersAStructsOwnFieldsFirst) {
  const Evolution made = Evolve({}, {{0, "a", StructOf({{0, "x"}, {0, "y"}})}, {0, "b"}}, 0);
  EXPECT_EQ(made.fields, (std::vector<Field>{{1, "a", StructOf({{3, "x"}, {4, "y"}})}, {2, "b"}}));
  EXPECT_EQ(made.last_column_id, 4);
}

TEST(Evolve, OrderCaseAndNarrowerTypesAreNoChange) {
  const Evolution same = Evolve({{1, "a", {kLong}}, {2, "b", {kDecimal, 9, 2}}},
                                {{0, "B", {kDecimal, 3, 2}}, {0, "a", {kInt}}}, 5);
  EXPECT_THAT(same.changes, testing::IsEmpty());
  EXPECT_EQ(same.fields, (std::vector<Field>{{2, "B", {kDecimal, 9, 2}}, {1, "a", {kLong}}}));
}

TEST(Evolve, ARetypedColumnGetsAnIdThatWasNeverUsed) {
  const Evolution changed = Evolve({{1, "a", {kDecimal, 9, 2}}}, {{0, "a", {kDecimal, 10, 3}}}, 5);
  EXPECT_EQ(changed.fields[0].id, 6);
  EXPECT_THAT(Changes(changed),
              testing::ElementsAre("`a` changes from decimal(9,2) to decimal(10,3)"));
}

TEST(Evolve, AStructWithNoFieldLeftIsANewColumn) {
  const std::vector<Field> table = {{1, "s", StructOf({{2, "x"}, {3, "y"}})}};
  EXPECT_THAT(Changes(Evolve(table, {{0, "s", StructOf({{0, "y"}, {0, "z"}})}}, 3)),
              testing::ElementsAre("`s.z` (string) is new", "`s.x` (string) is missing"));
  EXPECT_EQ(Evolve(table, {{0, "s", StructOf({{0, "z"}})}}, 3).fields[0].id, 4);
}

}  // namespace
}  // namespace lakana::iceberg
