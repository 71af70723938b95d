
#include <fmt/format.h>

#include "base/error_code.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/fingerprint.h"
#include "engine/sql/parsed_query.h"
#include "project/read/front_matter.h"
#include "project/read/query_inputs.h"
#include "project/read/readers.h"
#include "project/spark/spark_sql.h"
#include "query/bind.h"
#include "query/context.h"

namespace lakana::project {
namespace {

void ReadFrontMatter(const ReadContext& context, Asset& asset, const std::string& text,
                     const FrontMatter& block, Findings& findings) {
  const YamlNode root = ParseYaml({asset.path, text}, block.yaml_begin, block.yaml_end);
  if (root.kind == YamlNode::Kind::kScalar && root.scalar.find(':') == std::string::npos) {
    throw root.Problem(
        "a first comment that starts with `lakana` is front-matter, but this one "
        "has no `key: value`",
        "write `key: value` lines, or start a plain comment with another word");
  }
  ReadKeys(root, context.config.DefaultsFor(asset.name), context.settings, asset, findings);
}

const Asset* Unchanged(const ReadContext& context, const Asset& asset) {
  if (!context.same_definitions || context.config.column_docs) return nullptr;
  const Asset* old = context.previous->Find(asset.name);
  const bool same = old != nullptr && old->path == asset.path && old->problems.empty() &&
                    old->on_spark == asset.on_spark &&
                    context.tables.FindsAgain(asset.name, old->whole_names) &&
                    context.previous->files.at(old->path) == context.tree.files.at(asset.path).hash;
  return same ? old : nullptr;
}

// Returns the columns that the query is known to have.
std::vector<std::string> ReadQuery(const ReadContext& context, Asset& asset,
                                   const std::string& text) {
  if (const Asset* old = Unchanged(context, asset)) {
    asset.inputs = old->inputs;
    asset.variables = old->variables;
    asset.macros = old->macros;
    asset.whole_names = old->whole_names;
    asset.code_hash = old->code_hash;
    asset.volatile_call = old->volatile_call;
    return {};
  }
  try {
    const std::string sql = asset.QueryIn(text);
    auto query = asset.on_spark
                     ? ParseSparkSql(sql, context.definitions, context.engine, context.cancel)
                     : engine::ParseQuery(sql, context.engine, context.cancel, context.definitions);
    if (!asset.on_spark) asset.whole_names = context.tables.Resolve(asset.name, query);
    asset.variables = query.variables;
    asset.macros = query.macros;
    asset.inputs = InputsOf(query, text, asset.SqlOffset());
    const engine::Fingerprint fingerprint =
        asset.on_spark ? SparkFingerprintOf(sql) : engine::FingerprintOf(sql);
    asset.code_hash = fingerprint.hash;
    asset.volatile_call = fingerprint.volatile_call;
    if (asset.on_spark) return {};
    std::get<SqlAsset>(asset.kind).parsed = std::make_shared<engine::ParsedQuery>(query);
    return query.named_columns;
  } catch (Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
    query::LocateError(error, asset.path, text, asset.SqlOffset());
    if (error.location && error.code == ErrorCode::kTableFunction &&
        error.location->line != asset.line) {
      error.message += fmt::format(" (it is called on line {})", error.location->line);
      error.location.reset();
    }
    if (!error.location) error.location = Location::Line(asset.path, text, asset.line);
    throw;
  }
}

// A new asset may take a short name over, with no edit to the files that use it.
void WarnOfNewMeanings(const ReadContext& context, const Asset& asset, Findings& findings) {
  const Asset* old = context.deployed != nullptr ? context.deployed->Find(asset.name) : nullptr;
  if (old == nullptr) return;
  for (const auto& [name, whole] : asset.whole_names) {
    const auto before = old->whole_names.find(name);
    if (before == old->whole_names.end() || FoldName(before->second) == FoldName(whole)) continue;
    findings.warnings.emplace_back(
        ErrorKind::kInvalid, Location{asset.path, asset.line},
        fmt::format("`{}` now means `{}`, and no longer `{}`", name, whole, before->second),
        "if that isn't meant, write the whole name");
  }
}

}  // namespace

std::vector<Error> ReadSqlAsset(const ReadContext& context, Asset& asset) {
  Findings findings;
  std::vector<std::string> columns;
  bool metadata_known = false;
  findings.Check([&] {
    const std::string text = context.tree.ReadText(asset.path);
    const FrontMatter block = FindFrontMatter(asset.path, text, findings);
    asset.kind = SqlAsset{block.sql_begin};
    const size_t first = text.find_first_not_of(" \t\n", block.sql_begin);
    asset.line = Location::At("", text, first == std::string::npos ? block.sql_begin : first).line;
    findings.Check([&] { ReadFrontMatter(context, asset, text, block, findings); });
    metadata_known = findings.errors.empty();
    const bool parsed = findings.Check([&] { columns = ReadQuery(context, asset, text); });
    if (!parsed && block.ends_early) {
      metadata_known = false;
      findings.errors = {
          Error(ErrorKind::kInvalid, Location::At(asset.path, text, block.yaml_end),
                "the front-matter ends at this first `*/`, even inside a string, and the text left "
                "over fails to parse: " +
                    findings.errors.back().message,
                "keep `*/` out of the block's text; write `* /`")};
    }
  });
  WarnOfNewMeanings(context, asset, findings);
  asset.problems = std::move(findings.errors);
  if (metadata_known) CheckRequirements(context.config, columns, asset);
  return findings.warnings;
}

}  // namespace lakana::project
