#include "dbt/comparison.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"

namespace lakana::dbt {
namespace {

bool IsFloat(const engine::SqlType& type) { return type.name == "DOUBLE" || type.name == "FLOAT"; }

std::string FamilyOf(const engine::SqlType& type) {
  if (type.name.ends_with("INT") || type.name.ends_with("INTEGER")) return "exact 0";
  if (type.name == "DECIMAL") return fmt::format("exact {}", type.scale);
  return engine::DisplayType(type);
}

std::string NamesOf(const Columns& columns) {
  std::vector<std::string> names;
  for (const engine::Column& column : columns) names.push_back(column.name);
  return Join(names, ", ");
}

// Returns nothing if the rows are the same.
std::string DescribeRows(ImportEngine& engine, const std::string& dbts, const std::string& ours) {
  const auto count = [&](const std::string& from, const std::string& less) -> int64_t {
    return engine.Execute(fmt::format("SELECT count(*) FROM (({}) EXCEPT ALL ({}))", from, less))
        .at(0)
        .at(0);
  };
  const int64_t missing = count(dbts, ours);
  const int64_t extra = count(ours, dbts);
  if (missing + extra == 0) return "";
  return fmt::format("{} only in dbt, and {} only here", Count(missing, "row"),
                     WithThousands(extra));
}

}  // namespace

Comparison Compare(ImportEngine& engine, const std::string& dbts_query,
                   const std::string& our_query) {
  using enum Comparison::Result;
  const std::optional<Columns> dbts = engine.Describe(dbts_query);
  const std::optional<Columns> ours = engine.Describe(our_query);
  if (!dbts) return {kNotCompared, "dbt's database lacks it, or can't read it"};
  if (!ours) return {kNotCompared, "its rows can't be read"};
  if (NamesOf(*dbts) != NamesOf(*ours)) {
    return {kDifferent,
            fmt::format("its columns are {}, and dbt's are {}", NamesOf(*ours), NamesOf(*dbts))};
  }
  std::vector<std::string> rounded;
  for (size_t i = 0; i < ours->size(); ++i) {
    const auto& [name, type] = (*dbts)[i];
    const engine::SqlType& our_type = (*ours)[i].type;
    if (type.name != "NULL" && FamilyOf(type) != FamilyOf(our_type)) {
      return {kDifferent,
              fmt::format("`{}` is {}, and {} in dbt", name, our_type.ToString(), type.ToString())};
    }
    const std::string quoted = engine::QuoteName(name);
    rounded.push_back(IsFloat(type) ? fmt::format("printf('%.9e', {})", quoted) : quoted);
  }
  try {
    const std::string exact = DescribeRows(engine, dbts_query, our_query);
    if (exact.empty()) return {kEqual, ""};
    const std::string select = "SELECT " + Join(rounded, ", ") + " FROM";
    const std::string detail =
        DescribeRows(engine, Wrapped(select, dbts_query), Wrapped(select, our_query));
    if (detail.empty()) return {kEqual, "floats agree to ten digits"};
    return {kDifferent, detail};
  } catch (const Error& error) {
    engine.cancel().Check();
    return {kNotCompared, error.message};
  }
}

}  // namespace lakana::dbt
