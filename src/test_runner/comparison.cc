#include "test_runner/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace lakana::test_runner {
namespace {

constexpr size_t kNoRow = -1;

bool AreClose(const std::string& one, const std::string& other, double tolerance) {
  const double a = std::strtod(one.c_str(), nullptr);
  const double b = std::strtod(other.c_str(), nullptr);
  return std::isfinite(a - b) && std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

class RowMatcher {
 public:
  explicit RowMatcher(const Comparison& comparison)
      : of_(comparison), stated_(of_.written.size()), partner_(of_.actual.size(), kNoRow) {
    for (size_t column = 0; column < of_.columns.size(); ++column) {
      bool is_stated = false;
      for (size_t row = 0; row < stated_.size(); ++row) {
        if (FindValue(of_.written[row], of_.columns[column].name) == nullptr) continue;
        stated_[row].push_back(column);
        is_stated = true;
      }
      if (is_stated || stated_.empty()) shown_.push_back(column);
    }
  }

  std::vector<std::string> Differences() {
    std::vector<size_t> unmatched;
    for (size_t row = 0; row < stated_.size(); ++row) {
      std::vector<bool> tried(partner_.size());
      if (!Match(row, tried)) unmatched.push_back(row);
    }
    if (!of_.is_ordered || !unmatched.empty() || stated_.size() != partner_.size())
      return Explain(unmatched);
    for (size_t row = 0; row < stated_.size(); ++row) {
      if (CountEqual(row, row) == stated_[row].size()) continue;
      return {fmt::format("the rows are in another order: row {} is {}, not {}", row + 1,
                          Show(of_.actual[row], stated_[row]),
                          Show(of_.expected[row], stated_[row]))};
    }
    return {};
  }

 private:
  bool IsEqual(size_t expected, size_t actual, size_t column) const {
    const auto& one = of_.expected[expected][column];
    const auto& other = of_.actual[actual][column];
    const std::string& type = of_.columns[column].type;
    if (one == other) return true;
    return one && other && (type == "DOUBLE" || type == "FLOAT") &&
           AreClose(*one, *other, type == "FLOAT" ? 1e-6 : 1e-9);
  }

  size_t CountEqual(size_t expected, size_t actual) const {
    return std::ranges::count_if(stated_[expected],
                                 [&](size_t column) { return IsEqual(expected, actual, column); });
  }

  // A row that leaves columns out may fit several, so it gives way to one that fits only its own.
  bool Match(size_t expected, std::vector<bool>& tried) {
    for (const bool may_displace : {false, true}) {
      for (size_t actual = 0; actual < partner_.size(); ++actual) {
        if (tried[actual] || (partner_[actual] != kNoRow) != may_displace ||
            CountEqual(expected, actual) < stated_[expected].size())
          continue;
        tried[actual] = true;
        if (may_displace && !Match(partner_[actual], tried)) continue;
        partner_[actual] = expected;
        return true;
      }
    }
    return false;
  }

  std::string Show(const TextRow& row, size_t column) const {
    if (!row[column]) return "NULL";
    return of_.columns[column].type == "VARCHAR" ? DumpJson(*row[column]) : *row[column];
  }

  std::string Show(const TextRow& row, const std::vector<size_t>& columns) const {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const size_t column : columns)
      cells.push_back(of_.columns[column].name + ": " + Show(row, column));
    return "{" + Join(cells, ", ") + "}";
  }

  // Pairs each row that wasn't found with the spare row that is most like it.
  std::vector<std::string> Explain(const std::vector<size_t>& unmatched) const {
    std::vector<size_t> spare;
    for (size_t actual = 0; actual < partner_.size(); ++actual) {
      if (partner_[actual] == kNoRow) spare.push_back(actual);
    }
    const bool is_one_pair = unmatched.size() == 1 && spare.size() == 1;
    std::vector<std::string> lines;
    for (const size_t row : unmatched) {
      const std::string start =
          fmt::format("line {}: {}", of_.written[row].line, Show(of_.expected[row], stated_[row]));
      const auto nearest =
          std::ranges::max_element(spare, {}, [&](size_t at) { return CountEqual(row, at); });
      if (nearest == spare.end() || (CountEqual(row, *nearest) == 0 && !is_one_pair)) {
        lines.push_back(start + " is missing");
        continue;
      }
      std::vector<std::string> cells;
      for (const size_t column : stated_[row]) {
        if (IsEqual(row, *nearest, column)) continue;
        cells.push_back(fmt::format("`{}` is {}, not {}", of_.columns[column].name,
                                    Show(of_.actual[*nearest], column),
                                    Show(of_.expected[row], column)));
      }
      lines.push_back(fmt::format("{} differs: {}", start, Join(cells, "; ")));
      spare.erase(nearest);
    }
    for (const size_t actual : spare)
      lines.push_back(Show(of_.actual[actual], shown_) + " wasn't expected");
    return lines;
  }

  const Comparison& of_;
  std::vector<std::vector<size_t>> stated_;  // The columns that each expected row gives.
  std::vector<size_t> shown_;                // The columns that any does.
  std::vector<size_t> partner_;              // The expected row that each actual row is.
};

}  // namespace

std::vector<std::string> FindDifferences(const Comparison& comparison) {
  constexpr int64_t kMostLines = 20;
  std::vector<std::string> lines = RowMatcher(comparison).Differences();
  if (const int64_t more = std::ssize(lines) - kMostLines; more > 0) {
    lines.resize(kMostLines);
    lines.push_back("and " + Count(more, "more row"));
  }
  return lines;
}

}  // namespace lakana::test_runner
