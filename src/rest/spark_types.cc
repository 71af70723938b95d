#include "rest/spark_types.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <string>

#include "base/text.h"
#include "ingest/values/times.h"

namespace lakana::rest {
namespace {

using Keywords = std::set<std::string_view>;

// What is known of a name. Columns of several inputs may share it.
struct NameTypes {
  std::set<std::string> types;
  int scale = 0;

  bool IsDelicate() const {
    return types.contains("FLOAT") || types.contains("TIMESTAMPTZ") || types.contains("UUID");
  }
};

// A name with its qualifiers, a number or a string, as a range of tokens.
struct Operand {
  size_t begin;
  size_t end;
};

bool IsExactFloat(std::string_view number) {
  double value = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
  // Both engines are exact for so few digits, however they convert a decimal.
  constexpr size_t kLongest = 8;
  return error == std::errc() && end == number.data() + number.size() &&
         number.size() <= kLongest && number.find_first_of("eE") == kNoPosition &&
         static_cast<float>(value) == value;
}

bool IsUuidAsSparkShowsIt(std::string_view text) {
  constexpr std::string_view kForm = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(text, kForm, [](char given, char wanted) {
    return wanted == '-' ? given == '-'
                         : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  });
}

class ConversionCheck {
 public:
  ConversionCheck(const engine::TokenizedSql& sql, const std::vector<engine::Column>& inputs)
      : sql_(sql) {
    Learn(inputs);
  }

  // An alias may be used before it is defined, so this repeats until it learns of no new alias.
  bool Passes() {
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds; ++round) {
      has_learned_ = false;
      if (!UsesDelicateNamesSafely() || !KeepsDecimalPlaces()) return false;
      if (!has_learned_) return true;
    }
    return false;
  }

 private:
  void Learn(const std::vector<engine::Column>& columns) {
    for (const auto& [name, type] : columns) {
      NameTypes& known = names_[FoldColumn(name)];
      known.types.insert(type.name);
      known.scale = std::max(known.scale, type.scale);
      if (type.name == "STRUCT") Learn(type.children);
    }
  }

  bool IsAny(size_t i, const Keywords& words) const {
    return words.contains(AsciiUpper(sql_.Text(i)));
  }
  bool IsDigits(size_t i) const { return sql_.Text(i).find_first_of("0123456789") == 0; }

  const NameTypes* Find(size_t i) const {
    const auto found = names_.find(FoldColumn(sql_.Text(i)));
    return found == names_.end() ? nullptr : &found->second;
  }

  Operand OperandAround(size_t i) const {
    Operand operand{i, i + 1};
    while (sql_.Is(operand.begin - 1, ".")) operand.begin -= 2;
    while (sql_.Is(operand.end, ".")) operand.end += 2;
    return operand;
  }

  // Whether the tokens are a whole side of a comparison, or a whole comparison.
  bool StandsAlone(size_t begin, size_t end) const {
    return IsAny(begin - 1,
                 {"WHERE", "ON", "HAVING", "WHEN", "AND", "OR", "NOT", "(", ",", "SELECT"}) &&
           !IsAny(end, {"+", "-", "*", "<", ">", "=", "!", "IN", "BETWEEN"});
  }

  // Whether both engines take `other` for the same value, beside a column that has `types`.
  bool IsSameInBoth(const Operand& other, const std::set<std::string>& types) const {
    if (types.size() != 1 || other.end > sql_.tokens.size() || other.begin >= other.end)
      return false;
    const std::string& type = *types.begin();
    if (IsDigits(other.begin)) {
      const size_t from = sql_.tokens[other.begin].begin;
      return type == "FLOAT" && IsExactFloat(std::string_view(sql_.text).substr(
                                    from, sql_.tokens[other.end - 1].end - from));
    }
    if (sql_.Text(other.begin).starts_with('\'')) {
      const std::string text = sql_.Name(other.begin);
      if (type == "UUID") return IsUuidAsSparkShowsIt(text);
      const auto moment = ingest::ParseMoment(text, ingest::DateOrder::kYearFirst);
      return type == "TIMESTAMPTZ" && moment && moment->offset_minutes && !moment->too_fine;
    }
    const NameTypes* known = Find(other.end - 1);
    return known != nullptr && known->types == types;
  }

  bool IsSafeComparison(const Operand& column, const std::set<std::string>& types) const {
    const Keywords signs = {"<", ">", "=", "!"};
    size_t after = column.end;
    size_t before = column.begin - 1;
    while (IsAny(after, signs)) ++after;
    while (IsAny(before, signs)) --before;
    if (after != column.end) {
      const Operand other =
          OperandAround(sql_.Is(after, "-") && IsDigits(after + 1) ? after + 1 : after);
      return StandsAlone(column.begin, other.end) && IsSameInBoth(other, types);
    }
    const Operand other = OperandAround(before);
    return before != column.begin - 1 && StandsAlone(other.begin, column.end) &&
           IsSameInBoth(other, types);
  }

  // Whether the column, or its sum or the like, is an item of a SELECT or a GROUP BY.
  bool IsPassedOn(Operand item, const NameTypes& known) {
    if (!IsAny(item.begin - 1, {"SELECT", "DISTINCT", "BY", ","}) ||
        !IsAny(item.end, {"", ",", ";", ")", "AS", "FROM", "HAVING", "LIMIT", "UNION"}))
      return false;
    if (!sql_.Is(item.end, "AS")) return true;
    NameTypes& alias = names_[FoldColumn(sql_.Text(item.end + 1))];
    for (const std::string& type : known.types)
      has_learned_ = alias.types.insert(type).second || has_learned_;
    return true;
  }

  bool UsesDelicateNamesSafely() {
    std::vector<bool> is_table = {true};  // For each open parenthesis, whether it holds a table.
    for (size_t i = 0; i < sql_.tokens.size(); ++i) {
      if (sql_.Is(i, "(")) is_table.push_back(IsAny(i - 1, {"FROM", "JOIN", "AS"}));
      if (sql_.Is(i, ")") && is_table.size() > 1) is_table.pop_back();
      const NameTypes* known = Find(i);
      if (known == nullptr || !known->IsDelicate() || sql_.Is(i - 1, "AS") || sql_.Is(i + 1, "."))
        continue;
      Operand use = OperandAround(i);
      if (IsAny(use.begin - 1, {"FROM", "JOIN"}) && !sql_.Is(use.begin - 2, "DISTINCT")) continue;
      if (sql_.Is(use.end, "IS") &&
          sql_.Is(use.end + (sql_.Is(use.end + 1, "NOT") ? 2 : 1), "NULL") &&
          StandsAlone(use.begin, use.end))
        continue;
      size_t depth = is_table.size() - 1;
      const size_t open = use.begin - (sql_.Is(use.begin - 1, "DISTINCT") ? 2 : 1);
      if (depth > 0 && sql_.Is(open, "(") && sql_.Is(use.end, ")")) {
        // A count is an integer, and a sum is a DOUBLE in both engines.
        if (IsAny(open - 1, {"COUNT", "SUM"})) continue;
        if (IsAny(open - 1, {"MIN", "MAX"})) {
          use = {open - 1, use.end + 1};
          --depth;
        }
      }
      if (!IsSafeComparison(use, known->types) && !(is_table[depth] && IsPassedOn(use, *known)))
        return false;
    }
    return true;
  }

  // Adds up the decimal places in each expression that multiplies, and takes the most in any other.
  bool KeepsDecimalPlaces() {
    constexpr int kAlwaysKept = 6;
    struct Expression {
      bool is_call = false;
      int total = 0;
      int most = 0;
      bool adds = false;
      bool multiplies = false;

      int Places() const { return multiplies ? total : most; }
    };
    std::vector<Expression> open(1);
    const auto add = [&](int places) {
      open.back().total += places;
      open.back().most = std::max(open.back().most, places);
    };
    for (size_t i = 0; i < sql_.tokens.size(); ++i) {
      if (sql_.Is(i, "(")) {
        open.push_back({IsAny(i - 1, {"COALESCE", "NULLIF"})});
      } else if (sql_.Is(i, ")") && open.size() > 1) {
        const int places = open.back().Places();
        open.pop_back();
        add(places);
      } else if (sql_.Is(i - 1, "AS")) {
        int& scale = names_[FoldColumn(sql_.Text(i))].scale;
        has_learned_ = has_learned_ || open.back().Places() > scale;
        scale = std::max(scale, open.back().Places());
      } else if (IsAny(i, {",", "SELECT", "FROM", "WHERE", "HAVING", "ON", "AND", "OR"})) {
        // A call's result has as many places as any of its arguments.
        const int places = open.back().is_call ? open.back().Places() : 0;
        open.back() = {open.back().is_call, places, places};
      } else if (IsAny(i, {"+", "-"})) {
        open.back().adds = true;
      } else if (sql_.Is(i, "*")) {
        open.back().multiplies = true;
      } else if (IsDigits(i) && sql_.Is(i - 1, ".")) {
        add(static_cast<int>(sql_.Text(i).size()));
      } else if (const NameTypes* known = Find(i)) {
        add(known->scale);
      }
      const Expression& now = open.back();
      if ((now.adds || now.multiplies) && now.Places() > kAlwaysKept) return false;
    }
    return true;
  }

  const engine::TokenizedSql& sql_;
  std::map<std::string, NameTypes> names_;  // By folded name.
  bool has_learned_ = false;
};

}  // namespace

bool ConvertsAsSparkDoes(const engine::TokenizedSql& sql,
                         const std::vector<engine::Column>& inputs) {
  return ConversionCheck(sql, inputs).Passes();
}

}  // namespace lakana::rest
