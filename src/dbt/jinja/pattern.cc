#include "dbt/jinja/pattern.h"

namespace lakana::dbt {
namespace {

struct MatchState {
  size_t step = 0;
  size_t at = 0;
  size_t marks = 0;  // How many kOpen and kClose steps led here.
};

std::vector<MarkedSpan> SpansOf(const std::vector<PatternStep>& pattern,
                                const std::vector<MatchState>& passed) {
  std::vector<MarkedSpan> spans;
  std::vector<size_t> open;
  for (const MatchState& state : passed) {
    if (pattern[state.step].kind == PatternStep::Kind::kOpen) {
      open.push_back(spans.size());
      spans.push_back({pattern[state.step].number, state.at, state.at});
    } else {
      spans[open.back()].end = state.at;
      open.pop_back();
    }
  }
  return spans;
}

}  // namespace

std::optional<std::vector<MarkedSpan>> MatchPattern(const std::vector<PatternStep>& pattern,
                                                    std::string_view text, Appetite appetite) {
  using enum PatternStep::Kind;
  constexpr size_t kMostStates = size_t{1} << 29;
  const size_t width = text.size() + 1;
  if (pattern.size() * width > kMostStates) return std::nullopt;
  std::vector<bool> tried(pattern.size() * width);
  std::vector<MatchState> passed;
  std::vector<MatchState> pending = {{}};
  while (!pending.empty()) {
    const auto [step, at, marks] = pending.back();
    pending.pop_back();
    passed.resize(marks);
    if (step == pattern.size() && at == text.size()) return SpansOf(pattern, passed);
    if (step == pattern.size() || tried[(step * width) + at]) continue;
    tried[(step * width) + at] = true;
    const PatternStep& now = pattern[step];
    switch (now.kind) {
      case kText:
        if (text.substr(at).starts_with(now.text))
          pending.push_back({step + 1, at + now.text.size(), marks});
        break;
      case kAny:
        pending.push_back({step + 1, at, marks});
        if (at < text.size())
          pending.insert(pending.end() - (appetite == Appetite::kLeast), {step, at + 1, marks});
        break;
      case kFork:
        pending.push_back({now.number, at, marks});
        pending.push_back({step + 1, at, marks});
        break;
      case kJump:
        pending.push_back({now.number, at, marks});
        break;
      case kOpen:
      case kClose:
        passed.push_back({step, at, marks});
        pending.push_back({step + 1, at, marks + 1});
        break;
    }
  }
  return std::nullopt;
}

}  // namespace lakana::dbt
