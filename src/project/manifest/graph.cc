#include "project/manifest/graph.h"

#include <algorithm>
#include <utility>

namespace lakana::project {

// A depth-first walk with a stack of its own, since a chain may be thousands long.
Edges FindCycles(const Edges& parents) {
  enum class Mark : uint8_t { kNew, kOnPath, kDone };
  std::vector<Mark> marks(parents.size(), Mark::kNew);
  std::vector<size_t> next_edge(parents.size());
  std::vector<bool> reported(parents.size());
  Edges cycles;
  for (size_t root = 0; root < parents.size(); ++root) {
    for (std::vector<size_t> path = {root}; !path.empty();) {
      const size_t node = path.back();
      marks[node] = Mark::kOnPath;
      if (next_edge[node] == parents[node].size()) {
        marks[node] = Mark::kDone;
        path.pop_back();
        continue;
      }
      const size_t parent = parents[node][next_edge[node]++];
      if (marks[parent] == Mark::kNew) path.push_back(parent);
      if (marks[parent] != Mark::kOnPath) continue;
      const auto start = std::find_if(path.rbegin(), path.rend(), [&](size_t member) {
        return member == parent || reported[member];
      });
      if (reported[*start]) continue;  // Breaking an earlier cycle breaks this one too.
      for (const size_t member : cycles.emplace_back(std::prev(start.base()), path.end()))
        reported[member] = true;
    }
  }
  return cycles;
}

Edges ParentsOf(const Manifest& manifest) {
  Edges parents(manifest.assets.size());
  for (size_t i = 0; i < parents.size(); ++i) {
    for (const std::string& name : manifest.assets[i].parents) {
      if (const auto index = manifest.IndexOf(name)) parents[i].push_back(*index);
    }
  }
  return parents;
}

Edges Reversed(const Edges& edges) {
  Edges reversed(edges.size());
  for (size_t from = 0; from < edges.size(); ++from) {
    for (const size_t to : edges[from]) reversed[to].push_back(from);
  }
  return reversed;
}

std::vector<bool> ReachedFrom(std::vector<bool> start, const Edges& edges) {
  std::vector<size_t> open;
  for (size_t i = 0; i < start.size(); ++i) {
    if (start[i]) open.push_back(i);
  }
  while (!open.empty()) {
    const size_t from = open.back();
    open.pop_back();
    for (const size_t to : edges[from]) {
      if (!start[to]) open.push_back(to);
      start[to] = true;
    }
  }
  return start;
}

Edges Levels(const Edges& parents) {
  const Edges children = Reversed(parents);
  std::vector<size_t> waiting(parents.size());
  std::vector<size_t> ready;
  for (size_t i = 0; i < parents.size(); ++i) {
    waiting[i] = parents[i].size();
    if (waiting[i] == 0) ready.push_back(i);
  }
  Edges levels;
  while (!ready.empty()) {
    for (const size_t index : levels.emplace_back(std::exchange(ready, {}))) {
      for (const size_t child : children[index]) {
        if (--waiting[child] == 0) ready.push_back(child);
      }
    }
  }
  return levels;
}

}  // namespace lakana::project
