#include "engine/sql/substitution.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/text.h"
#include "engine/macros/macro_reader.h"
#include "engine/macros/macro_registry.h"
#include "engine/macros/macro_scopes.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/quote.h"

namespace lakana::engine {
namespace {

constexpr size_t kMaxMacroDepth = 50;
constexpr size_t kMaxLiteralBytes = 16 << 20;

class Substituter {
 public:
  Substituter(const Definitions& definitions, Engine& engine, const Cancellation& cancel)
      : definitions_(definitions),
        engine_(engine),
        cancel_(cancel),
        scopes_(definitions, engine, cancel) {}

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
        throw QueryError(begin, "the query exceeds 16 MiB once its variables are expanded",
                         "use a long one once, in a CTE, or put its values in a seed");
      }
      if (i > 0 && sql.tokens[i - 1].end == begin) text.insert(0, " ");
      if (std::ranges::count(columns, begin) > 0 && !sql.Is(i - 1, "("))
        text += " AS " + QuoteName(name);
      edits.push_back({begin, sql.tokens[i + 1].end, text});
    }
    return edits;
  }

  void AddCalls(const TokenizedSql& sql, ParsedQuery& query) {
    RegisterCallees(query.calls);
    NameCallees(sql, query.calls, scopes_.CallsIn(query), query.substitutions);
  }

  // Returns the name that the engine knows it by. See MacroScopes for `isolated`.
  std::string Register(const Macro& macro, const ParameterNames& isolated = {}) {
    if (const auto known = names_.find({macro.name, isolated}); known != names_.end())
      return known->second;
    cancel_.Check();
    const TokenizedSql sql = Tokenize(StatementOf(macro));
    std::vector<TextEdit> edits;
    open_.push_back(macro.name);
    try {
      edits = Literals(sql);
      RegisterCallees(macro.calls);
      NameCallees(sql, macro.calls, scopes_.CallsIn(macro, isolated), edits);
      std::ranges::move(scopes_.Edits(macro, isolated), std::back_inserter(edits));
    } catch (Error& error) {
      LocateInMacro(error, macro);
      throw;
    }
    open_.pop_back();
    if (isolated.empty()) macros.push_back(macro.name);
    return names_[{macro.name, isolated}] = engine_.macros().Add(macro, sql, std::move(edits));
  }

  std::set<std::string> variables;
  std::vector<std::string> macros;

 private:
  // Registers each called macro as it is written, which also checks that none calls itself.
  void RegisterCallees(const std::vector<FunctionCall>& calls) {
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
      Register(found->second);
    }
  }

  void NameCallees(const TokenizedSql& sql, const std::vector<FunctionCall>& calls,
                   IsolationByCall isolation, std::vector<TextEdit>& edits) {
    for (const FunctionCall& call : calls) {
      const auto found = definitions_.macros.find(call.name);
      if (found == definitions_.macros.end()) continue;
      edits.push_back({call.offset, sql.tokens[sql.IndexAt(call.offset)].end,
                       Register(found->second, isolation[call.offset])});
    }
  }

  Error UnknownVariable(const std::string& name, size_t offset) const {
    std::vector<std::string> known;
    for (const auto& [key, literal] : definitions_.variables) known.push_back(key);
    const std::string nearest = Suggest(name, known);
    return QueryError(offset, fmt::format("there is no variable `{}`", name),
                      nearest.empty()
                          ? "a project's assets and macros have those under `vars` in lakana.yaml"
                          : nearest)
        .With(ErrorCode::kUnknownVariable);
  }

  const Definitions& definitions_;
  Engine& engine_;
  const Cancellation& cancel_;
  MacroScopes scopes_;
  size_t literal_bytes_ = 0;
  std::vector<std::string> open_;
  std::map<std::pair<std::string, ParameterNames>, std::string> names_;
};

}  // namespace

void Substitute(ParsedQuery& query, const Definitions& definitions, Engine& engine,
                const Cancellation& cancel) {
  if (definitions.macros.empty() && query.text.find('$') == std::string::npos) return;
  const TokenizedSql sql = Tokenize(query.text);
  Substituter substituter(definitions, engine, cancel);
  query.substitutions = substituter.Literals(sql, query.variable_columns);
  substituter.AddCalls(sql, query);
  query.variables.assign(substituter.variables.begin(), substituter.variables.end());
  query.macros = std::move(substituter.macros);
}

void CheckMacro(const Macro& macro, const Definitions& definitions, Engine& engine,
                const Cancellation& cancel) {
  // The engine creates each macro whose name appears in a call's SQL.
  engine.Describe("SELECT 1 AS " + Substituter(definitions, engine, cancel).Register(macro),
                  cancel);
}

std::string ViewSql(std::string_view sql, const Definitions& definitions, Engine& engine,
                    const Cancellation& cancel) {
  const ParsedQuery query = ParseQuery(sql, engine, cancel, definitions);
  const auto with_values = [&](std::string text, const ParsedQuery& parsed) {
    auto edits =
        Substituter(definitions, engine, cancel).Literals(Tokenize(text), parsed.variable_columns);
    for (const TableReference& table : parsed.tables) {
      if (table.is_short)
        edits.push_back({table.begin, table.end, " " + table.before + QuoteTable(table.name)});
    }
    return SplicedSql({.text = std::move(text), .substitutions = std::move(edits)}, {}).text();
  };
  std::string view_sql;
  for (const std::string& name : query.macros)
    view_sql += with_values(StatementOf(definitions.macros.at(name)), {}) + ";\n";
  return view_sql.append(Trim(with_values(std::string(sql), query)));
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
