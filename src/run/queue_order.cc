#include "run/queue_order.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "run/scheduler.h"

namespace lakana::run {
namespace {

std::vector<size_t> NearestTasksBelow(const project::Edges& children,
                                      const std::vector<bool>& selected, size_t asset) {
  std::vector<size_t> tasks;
  std::set<size_t> seen;
  for (std::vector<size_t> open = children[asset]; !open.empty();) {
    const size_t below = open.back();
    open.pop_back();
    if (!seen.insert(below).second) continue;
    if (selected[below]) {
      tasks.push_back(below);
    } else {
      open.insert(open.end(), children[below].begin(), children[below].end());
    }
  }
  return tasks;
}

}  // namespace

std::vector<PlacedTask> PlaceTasks(const project::Edges& parents,
                                   const std::vector<bool>& selected) {
  const Scheduler scheduler(parents, selected);
  std::vector<PlacedTask> tasks(1);
  for (size_t asset = 0; asset < selected.size(); ++asset) {
    if (selected[asset]) tasks.push_back({.asset = asset});
  }
  std::ranges::sort(tasks.begin() + 1, tasks.end(), {}, [&](const PlacedTask& task) {
    return std::pair(-scheduler.ChainFrom(task.asset), task.asset);
  });
  std::vector<int64_t> places(selected.size());
  for (int64_t place = 1; place < std::ssize(tasks); ++place) places[tasks[place].asset] = place;

  const project::Edges children = project::Reversed(parents);
  for (size_t place = 1; place < tasks.size(); ++place) {
    PlacedTask& task = tasks[place];
    for (const size_t below : NearestTasksBelow(children, selected, task.asset))
      task.children.push_back(places[below]);
    if (task.children.empty()) task.children.push_back(kEndPlace);
    for (const int64_t child : task.children) ++tasks[child].waits;
  }
  return tasks;
}

std::string WritePlaces(const std::vector<int64_t>& places) {
  return fmt::format("{}", fmt::join(places, " "));
}

std::vector<int64_t> ReadPlaces(std::string_view text) {
  std::vector<int64_t> places;
  for (const std::string& word : Split(text, ' ')) {
    if (const auto place = ParseInteger(word)) places.push_back(*place);
  }
  return places;
}

}  // namespace lakana::run
