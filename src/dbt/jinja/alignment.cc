#include "dbt/jinja/alignment.h"

#include <algorithm>
#include <variant>

#include "base/text.h"
#include "dbt/jinja/pattern.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

using Pieces = std::span<const Piece>;
using StepKind = PatternStep::Kind;

// What a Jinja name is known to hold.
struct Binding {
  bool is_variable = false;
  std::string text;      // The variable's name, or else a literal's text.
  std::string fallback;  // The variable's default, if that is a literal.
};
using Scope = std::map<std::string, Binding>;

struct ValueMark {
  std::string variable;
};
struct BranchMark {
  Alignment::Branch branch;
  std::vector<std::string> literals;  // The incremental arm's texts, without spaces.
};
struct CommentMark {
  std::string text;
  bool starts_line = false;
};

struct Mark {
  std::variant<ValueMark, BranchMark, CommentMark> part;
  size_t open = 0;  // The indexes of its two steps.
  size_t close = 0;
};

std::optional<Binding> BindingOf(std::span<const std::string> words, const Scope& scope) {
  if (words.size() == 1) {
    const std::string& word = words[0];
    if (const auto found = scope.find(word); found != scope.end()) return found->second;
    if (IsDigits(word) || (IsString(word) && word.find('\\') == kNoPosition))
      return Binding{false, Unquoted(word)};
  }
  const JinjaCall call = AsCall(words);
  if (call.name != "var" || !call.package.empty() || call.arguments.empty() ||
      call.arguments[0].size() != 1 || !IsString(call.arguments[0][0]))
    return std::nullopt;
  // A default that calls something, or reads a member, must be scanned.
  for (size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "(" || words[i] == "[" || words[i] == "run_started_at" ||
        scope.contains(words[i]) || (words[i] == "." && !IsDigits(words[i - 1])))
      return std::nullopt;
  }
  const bool has_default = call.arguments.size() == 2 && call.arguments[1].size() == 1;
  return Binding{true, Unquoted(call.arguments[0][0]),
                 has_default ? Unquoted(call.arguments[1][0]) : ""};
}

// A variable is plain only if there is a list to add it to.
std::optional<std::string> PlainTextOf(Pieces pieces, const Scope& scope,
                                       std::map<std::string, std::string>* variables = nullptr) {
  std::string text;
  for (const Piece& piece : pieces) {
    if (piece.kind == Piece::Kind::kText) text += piece.text;
    if (piece.kind == Piece::Kind::kText || piece.kind == Piece::Kind::kComment) continue;
    const std::optional<Binding> binding = BindingOf(piece.words, scope);
    if (binding && binding->is_variable && variables != nullptr) {
      variables->emplace(binding->text, binding->fallback);
      text += PlaceholderOf(binding->text);
      continue;
    }
    if (piece.words != Words{"this"} && (!binding || binding->is_variable)) return std::nullopt;
    text += binding ? binding->text : kOwnTable;
  }
  return std::string(Trim(text));
}

class PatternBuilder {
 public:
  PatternBuilder(const std::vector<std::string>& relations, const JinjaMacros& macros,
                 int macro_levels)
      : relations_(relations), macros_(macros), macro_levels_(macro_levels) {}

  void Add(Pieces pieces, Scope& scope) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      const Piece& piece = pieces[i];
      if (const std::vector<size_t> arms = FindArms(pieces.subspan(i)); !arms.empty()) {
        AddBlock(pieces.subspan(i, arms.back() + 1), arms, scope);
        i += arms.back();
      } else if (piece.kind == Piece::Kind::kText) {
        AddText(piece.text);
      } else if (piece.kind == Piece::Kind::kExpression) {
        AddExpression(piece.words, scope);
      } else if (piece.kind == Piece::Kind::kStatement) {
        AddStatement(piece.words, scope);
      } else if (!is_in_macro_) {
        AddMark({CommentMark{piece.text, piece.starts_line}}, [] {});
      }
    }
  }

  std::vector<PatternStep> steps;
  std::vector<Mark> marks;
  FrozenInputs frozen;

 private:
  size_t Emit(StepKind kind, size_t number = 0) {
    steps.push_back({kind, number, ""});
    return steps.size() - 1;
  }

  void AddText(std::string_view text) {
    if (std::string key = RelationKey(text); !key.empty())
      steps.push_back({StepKind::kText, 0, std::move(key)});
  }

  void AddMark(Mark mark, const std::function<void()>& add_content) {
    const size_t number = marks.size();
    mark.open = Emit(StepKind::kOpen, number);
    marks.push_back(std::move(mark));
    add_content();
    marks[number].close = Emit(StepKind::kClose);
  }

  void AddChoice(size_t count, const std::function<void(size_t)>& add_choice) {
    std::vector<size_t> exits;
    for (size_t i = 0; i + 1 < count; ++i) {
      const size_t fork = Emit(StepKind::kFork);
      add_choice(i);
      exits.push_back(Emit(StepKind::kJump));
      steps[fork].number = steps.size();
    }
    if (count > 0) add_choice(count - 1);
    for (const size_t exit : exits) steps[exit].number = steps.size();
  }

  void Freeze(const Words& words, const Scope& scope) {
    macros_.Scan(words, frozen);
    for (const std::string& word : words) {
      if (const auto found = scope.find(word); found != scope.end() && found->second.is_variable)
        frozen.variables.insert(found->second.text);
    }
  }

  void AddStatement(const Words& words, Scope& scope) {
    const bool assigns = words[0] == "set" || words[0] == "for" || words[0] == "with";
    if (words[0] == "set" && words.size() > 3 && words[2] == "=" && conditions_ == 0) {
      if (const auto binding = BindingOf(std::span(words).subspan(3), scope)) {
        scope[words[1]] = *binding;
        return;
      }
    }
    Freeze(words, scope);
    for (size_t i = 1; assigns && i < words.size() && words[i] != "=" && words[i] != "in"; ++i)
      scope.erase(words[i]);
  }

  void AddExpression(const Words& words, const Scope& scope) {
    const JinjaCall call = AsCall(words);
    const std::optional<Binding> binding = BindingOf(words, scope);
    if (binding && !binding->is_variable) return AddText(binding->text);
    if (binding && is_in_incremental_arm_) {
      Emit(StepKind::kAny);  // The arm is left out, and so nothing of it is frozen.
      return;
    }
    if (binding) return AddMark({ValueMark{binding->text}}, [&] { Emit(StepKind::kAny); });
    if (AddMacro(call, scope)) return;
    Freeze(words, scope);
    if (call.name == "ref" || call.name == "source" || words == Words{"this"}) {
      AddChoice(relations_.size(), [&](size_t i) { AddText(relations_[i]); });
    } else if (call.name != "config") {
      Emit(StepKind::kAny);
    }
  }

  // Follows a call into a macro whose result is its text, if that may locate something.
  bool AddMacro(const JinjaCall& call, const Scope& scope) {
    const JinjaMacro* macro = macros_.Find(call.package, call.name);
    if (macro == nullptr || macro_levels_ == 0) return false;
    const Pieces pieces = macro->pieces;
    const auto start = std::ranges::find(pieces, Piece::Kind::kStatement, &Piece::kind);
    const auto returns = [](const Piece& piece) {
      return std::ranges::count(piece.words, "return") > 0;
    };
    if (start == pieces.end() || start->words[0] != "macro" || std::ranges::any_of(pieces, returns))
      return false;
    const std::vector<size_t> arms = FindArms({start, pieces.end()});
    const JinjaCall signature = AsCall(std::span(start->words).subspan(1));
    Scope inside;
    std::vector<Words> unbound;
    FrozenInputs used;
    macros_.Scan(pieces, used);
    bool may_locate = !used.variables.empty() || used.asks_if_incremental;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const Words& argument = call.arguments[i];
      const bool is_named = argument.size() > 2 && argument[1] == "=" && argument[2] != "=";
      if (!is_named && (i >= signature.arguments.size() || signature.arguments[i].empty()))
        return false;
      if (const auto binding = BindingOf(std::span(argument).subspan(is_named ? 2 : 0), scope)) {
        inside[is_named ? argument[0] : signature.arguments[i][0]] = *binding;
        may_locate = may_locate || binding->is_variable;
      } else {
        unbound.push_back(argument);
      }
    }
    if (arms.empty() || !may_locate) return false;
    for (const Words& argument : unbound) Freeze(argument, scope);
    for (const Words& parameter : signature.arguments) Freeze(parameter, {});
    const bool was_in_macro = std::exchange(is_in_macro_, true);
    --macro_levels_;
    Add(Pieces(start + 1, arms.back() - 1), inside);
    ++macro_levels_;
    is_in_macro_ = was_in_macro;
    return true;
  }

  void AddBlock(Pieces block, const std::vector<size_t>& arms, Scope& scope) {
    const Words& head = block[0].words;
    const auto arm = [&](size_t i) {
      if (i + 1 >= arms.size()) return Pieces();
      return block.subspan(arms[i] + 1, arms[i + 1] - arms[i] - 1);
    };
    const bool has_else = block[arms[arms.size() - 2]].words[0] == "else";
    const size_t choices = arms.size() - (has_else ? 1 : 0);
    const Words asks = {"if", "is_incremental", "(", ")"};
    const Words denies = {"if", "not", "is_incremental", "(", ")"};
    ++conditions_;
    if (choices == 2 && (head == asks || head == denies)) {
      AddBranch(arm(head == asks ? 0 : 1), arm(head == asks ? 1 : 0), scope);
    } else if (head[0] == "if") {
      for (const size_t i : arms) Freeze(block[i].words, scope);
      AddChoice(choices, [&](size_t i) { Add(arm(i), scope); });
    } else if (head[0] == "for" && !has_else) {
      AddStatement(head, scope);
      const size_t fork = Emit(StepKind::kFork);
      Add(arm(0), scope);
      Emit(StepKind::kJump, fork);
      steps[fork].number = steps.size();
    } else {
      for (const Piece& piece : block) Freeze(piece.words, scope);
      AddStatement(head, scope);
      if (head[0] != "set" && head[0] != "macro") Emit(StepKind::kAny);
    }
    --conditions_;
  }

  void AddBranch(Pieces incremental, Pieces full, Scope& scope) {
    BranchMark mark;
    mark.branch.incremental_text = PlainTextOf(incremental, scope, &mark.branch.variables);
    mark.branch.full_text = PlainTextOf(full, scope);
    for (const Piece& piece : incremental) {
      if (piece.kind == Piece::Kind::kText) mark.literals.push_back(RelationKey(piece.text));
      // What an arm assigns shows up elsewhere in the SQL.
      if (piece.kind == Piece::Kind::kStatement &&
          (piece.words[0] == "set" || piece.words[0] == "do"))
        frozen.asks_if_incremental = true;
    }
    AddChoice(2, [&](size_t i) {
      mark.branch.is_taken = i == 0;
      const bool was_in_arm = is_in_incremental_arm_;
      is_in_incremental_arm_ = was_in_arm || i == 0;
      AddMark({mark}, [&] { Add(i == 0 ? incremental : full, scope); });
      is_in_incremental_arm_ = was_in_arm;
    });
  }

  const std::vector<std::string>& relations_;
  const JinjaMacros& macros_;
  int macro_levels_;    // How much deeper calls are followed.
  int conditions_ = 0;  // How many blocks enclose the piece that is being added.
  bool is_in_macro_ = false;
  bool is_in_incremental_arm_ = false;
};

// Whether enough of the template's own text lies on both sides of a value to tell it from a
// look-alike.
bool IsBetweenTexts(const std::vector<PatternStep>& steps, const Mark& mark) {
  constexpr size_t kEnoughBytes = 6;
  if (mark.open == 0 || mark.close + 1 == steps.size()) return false;
  const std::string& before = steps[mark.open - 1].text;
  const std::string& after = steps[mark.close + 1].text;
  return !before.empty() && !after.empty() && before.size() + after.size() >= kEnoughBytes;
}

bool HasTextAtBothEnds(const std::vector<PatternStep>& steps, const Mark& mark) {
  return !steps[mark.open + 1].text.empty() && !steps[mark.close - 1].text.empty();
}

// A span is certain if it is the same however much the pattern's wildcards take.
std::optional<Alignment> Locate(const PatternBuilder& pattern, const std::string& compiled) {
  Alignment found{.frozen = pattern.frozen};
  if (pattern.marks.empty()) return found;
  const std::string dense = RelationKey(compiled);
  const auto least = MatchPattern(pattern.steps, dense, Appetite::kLeast);
  const auto most = least ? MatchPattern(pattern.steps, dense, Appetite::kMost) : std::nullopt;
  if (!least || !most) return std::nullopt;
  std::vector<size_t> offsets;
  for (size_t i = 0; i < compiled.size(); ++i) {
    if (!IsSpace(compiled[i])) offsets.push_back(i);
  }
  offsets.push_back(compiled.size());
  for (const MarkedSpan& span : *least) {
    const Mark& mark = pattern.marks[span.mark];
    const bool is_certain = std::ranges::count(*most, span) > 0;
    const size_t begin = offsets[span.begin];
    const size_t end = span.end > span.begin ? offsets[span.end - 1] + 1 : begin;
    if (const auto* value = std::get_if<ValueMark>(&mark.part)) {
      if (is_certain || IsBetweenTexts(pattern.steps, mark)) {
        found.values.push_back({value->variable, begin, end});
      } else {
        found.frozen.variables.insert(value->variable);
      }
    } else if (const auto* comment = std::get_if<CommentMark>(&mark.part)) {
      const bool trails = !comment->starts_line && span.begin > 0;
      found.comments.push_back({comment->text, trails ? offsets[span.begin - 1] : begin});
    } else {
      const auto& [branch, literals] = std::get<BranchMark>(mark.part);
      const auto is_absent = [&](auto& text) { return dense.find(text) == kNoPosition; };
      if (is_certain || (branch.is_taken ? HasTextAtBothEnds(pattern.steps, mark)
                                         : std::ranges::any_of(literals, is_absent))) {
        found.branches.push_back({branch.incremental_text, branch.full_text, branch.is_taken, begin,
                                  end, is_certain || branch.is_taken, branch.variables});
      } else {
        found.frozen.asks_if_incremental = true;
      }
    }
  }
  // A wildcard may have swallowed a part that the other match finds.
  for (const MarkedSpan& span : *most) {
    if (std::ranges::count(*least, span.mark, &MarkedSpan::mark) >=
        std::ranges::count(*most, span.mark, &MarkedSpan::mark))
      continue;
    const auto& part = pattern.marks[span.mark].part;
    if (const auto* value = std::get_if<ValueMark>(&part))
      found.frozen.variables.insert(value->variable);
    if (const auto* arm = std::get_if<BranchMark>(&part); arm != nullptr && arm->branch.is_taken)
      found.frozen.asks_if_incremental = true;
  }
  return found;
}

}  // namespace

Alignment Align(const std::string& source, const std::string& compiled,
                const std::vector<std::string>& relations, const JinjaMacros& macros) {
  const std::vector<Piece> pieces = SplitTemplate(source);
  for (const int macro_levels : {3, 0}) {
    PatternBuilder pattern(relations, macros, macro_levels);
    Scope scope;
    pattern.Add(pieces, scope);
    if (std::optional<Alignment> found = Locate(pattern, compiled)) return std::move(*found);
  }
  Alignment nothing;
  macros.Scan(pieces, nothing.frozen);
  for (const Piece& piece : pieces) {
    if (piece.kind == Piece::Kind::kComment) nothing.comments.push_back({piece.text, 0});
  }
  return nothing;
}

}  // namespace lakana::dbt
