#include "engine/substitution.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/allow_list.h"
#include "engine/macro_reader.h"
#include "engine/macro_registry.h"
#include "engine/quote.h"

namespace lakana::engine {
namespace {

constexpr size_t kMaxMacroDepth = 50;
constexpr size_t kMaxLiteralBytes = 16 << 20;

std::string StatementOf(const Macro& macro) {
  return macro.text.substr(macro.begin, macro.end - macro.begin);
}

class Substituter {
 public:
  Substituter(const Definitions& definitions, Engine& engine)
      : definitions_(definitions), engine_(engine) {}

  // A variable at one of the offsets `columns` also gives its name to its column.
  std::vector<TextEdit> Literals(const TokenizedSql& sql, const std::vector<size_t>& columns = {}) {
    std::vector<TextEdit> edits;
    for (size_t i = 0; i < sql.tokens.size(); ++i) {
      if (!sql.IsVariable(i)) continue;
      const size_t begin = sql.tokens[i].begin;
      const std::string name = sql.Name(i + 1);
      const auto found = definitions_.variables.find(AsciiLower(name));
      if (found == definitions_.variables.end()) throw UnknownVariable(name, begin);
      variables.insert(found->first);
      std::string text = found->second;
      literal_bytes_ += text.size();
      if (literal_bytes_ > kMaxLiteralBytes) {
        throw QueryError(begin, "written out at each use, the query's variables pass 16 MiB",
                         "use a long one once, in a CTE, or put its values in a seed");
      }
      if (i > 0 && sql.tokens[i - 1].end == begin) text.insert(0, " ");
      if (std::ranges::count(columns, begin) > 0 && !sql.Is(i - 1, "("))
        text += " AS " + QuoteName(name);
      edits.push_back({begin, sql.tokens[i + 1].end, text});
    }
    return edits;
  }

  void AddCalls(const TokenizedSql& sql, const std::vector<FunctionCall>& calls,
                std::vector<TextEdit>& edits) {
    for (const FunctionCall& call : calls) {
      const auto found = definitions_.macros.find(call.name);
      if (found == definitions_.macros.end()) continue;
      if (const auto open = std::ranges::find(open_, call.name); open != open_.end()) {
        throw QueryError(call.offset,
                         fmt::format("the macro `{0}` calls itself: {1} -> {0}", call.name,
                                     Join({open, open_.end()}, " -> ")),
                         "to wrap a function of DuckDB's, give the macro another name");
      }
      if (open_.size() > kMaxMacroDepth) {
        throw QueryError(call.offset, fmt::format("macros nest over {} deep", kMaxMacroDepth),
                         "write some of them out, or split the work among assets");
      }
      edits.push_back(
          {call.offset, sql.tokens[sql.IndexAt(call.offset)].end, Register(found->second)});
    }
  }

  // Returns the name that the engine knows it by.
  std::string Register(const Macro& macro) {
    if (const auto known = names_.find(macro.name); known != names_.end()) return known->second;
    const TokenizedSql sql = Tokenize(StatementOf(macro));
    std::vector<TextEdit> edits;
    open_.push_back(macro.name);
    try {
      edits = Literals(sql);
      AddCalls(sql, macro.calls, edits);
    } catch (Error& error) {
      LocateInMacro(error, macro);
      throw;
    }
    open_.pop_back();
    macros.push_back(macro.name);
    return names_[macro.name] = engine_.macros().Add(macro, sql, std::move(edits));
  }

  std::set<std::string> variables;
  std::vector<std::string> macros;

 private:
  Error UnknownVariable(const std::string& name, size_t offset) const {
    std::vector<std::string> known;
    for (const auto& [key, literal] : definitions_.variables) known.push_back(key);
    const std::string nearest = Suggest(name, known);
    return QueryError(offset, fmt::format("there is no variable `{}`", name),
                      nearest.empty()
                          ? "a project's assets and macros have those under `vars` in lakana.yaml"
                          : nearest);
  }

  const Definitions& definitions_;
  Engine& engine_;
  size_t literal_bytes_ = 0;
  std::vector<std::string> open_;
  std::map<std::string, std::string> names_;
};

}  // namespace

void Substitute(ParsedQuery& query, const Definitions& definitions, Engine& engine) {
  if (definitions.macros.empty() && query.text.find('$') == std::string::npos) return;
  const TokenizedSql sql = Tokenize(query.text);
  Substituter substituter(definitions, engine);
  query.substitutions = substituter.Literals(sql, query.variable_columns);
  substituter.AddCalls(sql, query.calls, query.substitutions);
  query.variables.assign(substituter.variables.begin(), substituter.variables.end());
  query.macros = std::move(substituter.macros);
}

void CheckMacro(const Macro& macro, const Definitions& definitions, Engine& engine,
                const Cancellation& cancel) {
  // A call creates each macro whose name its SQL holds.
  engine.Describe("SELECT 1 AS " + Substituter(definitions, engine).Register(macro), cancel);
}

std::string ViewSql(std::string_view sql, const Definitions& definitions, Engine& engine,
                    const Cancellation& cancel) {
  const ParsedQuery query = ParseQuery(sql, engine, cancel, definitions);
  const auto with_values = [&](std::string text, const std::vector<size_t>& columns) {
    auto edits = Substituter(definitions, engine).Literals(Tokenize(text), columns);
    return SplicedSql({.text = std::move(text), .substitutions = std::move(edits)}, {}).text();
  };
  std::string view_sql;
  for (const std::string& name : query.macros)
    view_sql += with_values(StatementOf(definitions.macros.at(name)), {}) + ";\n";
  return view_sql.append(Trim(with_values(std::string(sql), query.variable_columns)));
}

ParsedQuery ParseView(std::string_view view_sql, Engine& engine, const Cancellation& cancel) {
  if (view_sql.empty()) {
    throw Error(ErrorKind::kQuery, "another engine made the view, with no SQL in DuckDB's dialect",
                "make it again with `lakana sql --into NAME --mode view`, or as an asset");
  }
  if (AsciiUpper(view_sql.substr(0, 6)) != "CREATE") return ParseQuery(view_sql, engine, cancel);
  std::vector<StatementSpan> spans = SplitStatements(view_sql);
  const std::string_view sql = view_sql.substr(spans.back().begin);
  spans.pop_back();
  Definitions definitions;
  for (const StatementSpan span : spans) {
    const Macro macro = ReadMacro("", view_sql, span, engine, cancel);
    definitions.macros[macro.name] = macro;
  }
  return ParseQuery(sql, engine, cancel, definitions);
}

}  // namespace lakana::engine
