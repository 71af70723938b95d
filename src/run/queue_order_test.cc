#include "run/queue_order.h"

#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "run/scheduler.h"

namespace lakana::run {
namespace {

// Takes the first ready place, again and again, as one worker with one job would.
std::vector<size_t> Play(std::vector<PlacedTask> tasks) {
  std::set<int64_t> ready;
  for (int64_t place = 0; place < std::ssize(tasks); ++place) {
    if (tasks[place].waits == 0) ready.insert(place);
  }
  std::vector<size_t> order;
  for (; !ready.contains(kEndPlace); ready.erase(ready.begin())) {
    RC_ASSERT(!ready.empty());
    const int64_t place = *ready.begin();
    order.push_back(tasks[place].asset);
    for (const int64_t child : ReadPlaces(WritePlaces(tasks[place].children))) {
      if (--tasks[child].waits > 0) continue;
      if (child == kEndPlace) return order;
      ready.insert(child);
    }
  }
  return order;
}

TEST(QueueOrder, IsTheSchedulers) {
  const auto property = [] {
    project::Edges parents(*rc::gen::inRange<size_t>(0, 25));
    std::vector<bool> selected;
    for (size_t asset = 0; asset < parents.size(); ++asset) {
      selected.push_back(*rc::gen::inRange(0, 3) > 0);
      for (size_t later = asset + 1; later < parents.size(); ++later) {
        if (*rc::gen::resize(100, rc::gen::inRange(0, 5)) == 0) parents[asset].push_back(later);
      }
    }
    Scheduler scheduler(parents, selected);
    std::vector<size_t> expected;
    while (const auto task = scheduler.Start(Millis(0)))
      scheduler.Succeed(expected.emplace_back(*task));
    RC_ASSERT(Play(PlaceTasks(parents, selected)) == expected);
  };
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>());
}

}  // namespace
}  // namespace lakana::run
