#include "project/materializations/materialization.h"

#include <gtest/gtest.h>

#include "base/overloaded.h"
#include "base/reflection/reflection.h"

namespace lakana::project {
namespace {

// A member that `Stored` leaves out would be lost from the manifest, and no compiler notices that.
TEST(MaterializationTest, StoresEveryMember) {
  ForEachAlternative<Materialization>([]<typename T>(T each) {
    KeyNames keys;
    T::Stored(each, keys);
    size_t members = reflection::CountMembers<T>();
    if constexpr (requires { each.deletes; }) members += reflection::CountMembers<DeleteKeys>() - 1;
    EXPECT_EQ(keys.names.size(), members) << T::kName;
  });
}

}  // namespace
}  // namespace lakana::project
