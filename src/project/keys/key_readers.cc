#include "project/keys/key_readers.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/formats/units.h"
#include "base/text.h"
#include "catalog/names.h"
#include "iceberg/partitioning.h"
#include "secrets/vault.h"
#include "sources/databases/remote_database.h"
#include "sources/pattern.h"

namespace lakana::project {
namespace {

// Returns null for an asset that reads no data files.
ingest::ReadOptions* ReadOptionsOf(Asset& asset) {
  if (auto* seed = std::get_if<Seed>(&asset.kind)) return &seed->read_options;
  auto* source = std::get_if<Source>(&asset.kind);
  return source != nullptr ? &source->read_options : nullptr;
}

void DescribeColumn(const std::string& column, const YamlNode& text, Draft& draft) {
  if (draft.asset.descriptions.columns.emplace(FoldColumn(column), ReadProse(text, draft.findings))
          .second)
    return;
  throw text.Problem(fmt::format("the column `{}` is described twice", column),
                     "column names match without regard to case; keep one");
}

// Reads `name: A description.`, or `name: {type: bigint, description: A description.}`
void ReadTypedColumn(const YamlNode& column, std::vector<ingest::ColumnType>& types, Draft& draft) {
  if (column.kind != YamlNode::Kind::kMap) {
    DescribeColumn(column.key, column, draft);
    if (column.quoted || !Findings().Check([&] { ingest::ParseColumnType(column.scalar); })) return;
    const bool needs_quotes = column.scalar.find(',') != kNoPosition;
    throw column.Problem("`" + column.scalar + "` could be the column's type or its description",
                         fmt::format("write `{{type: {0}{1}{0}}}`, or put a description in quotes",
                                     needs_quotes ? "\"" : "", column.scalar));
  }
  for (const YamlNode& entry : column.items) {
    if (entry.key == "description") {
      DescribeColumn(column.key, entry, draft);
    } else if (entry.key == "type") {
      std::string type = entry.Text();
      // Between braces, YAML splits `decimal(9,2)` at its comma.
      if (type.find('(') != std::string::npos && type.find(')') == std::string::npos) {
        throw entry.Problem("the type is cut at its comma",
                            "put it in quotes: `type: \"decimal(9,2)\"`");
      }
      CheckAt(entry, [&] { ingest::ParseColumnType(type); });
      const auto is_same = [&](auto& other) {
        return FoldColumn(other.name) == FoldColumn(column.key);
      };
      if (std::ranges::any_of(types, is_same)) {
        throw column.Problem(fmt::format("the column `{}` has two types", column.key),
                             "column names match without regard to case; keep one");
      }
      types.push_back({column.key, std::move(type)});
    } else {
      throw entry.UnknownKey({"type", "description"});
    }
  }
}

void RequireAllTypes(const YamlNode& entry, const std::vector<ingest::ColumnType>& types,
                     const char* why, Draft& draft) {
  for (const YamlNode& column : entry.items) {
    if (std::ranges::count(types, column.key, &ingest::ColumnType::name) > 0) continue;
    throw column.Problem(fmt::format("the column `{}` needs a type, since {}", column.key, why),
                         draft.place == kInPython
                             ? R"(write it as in `{"type": "long", "description": "The key."}`)"
                             : "write it as in `{type: long, description: The key.}`");
  }
}

}  // namespace

// In YAML, ` #` starts a comment, which is rarely what `Order #1` or `The # of rows` means.
std::string ReadProse(const YamlNode& entry, Findings& findings) {
  const std::string text = entry.Text();
  const std::string line = entry.quoted ? "" : entry.Where().source;
  if (const size_t cut = line.find(text + " #"); cut != std::string::npos) {
    const std::string_view rest = std::string_view(line).substr(cut + text.size() + 2);
    if (!rest.starts_with(' ') || rest.starts_with(" of ")) {
      findings.warnings.push_back(
          entry.Problem(fmt::format("`#` starts a comment, so the text is only `{}`", text),
                        "put the text in quotes to keep it all"));
    }
  }
  return std::string(Trim(text));
}

std::string ReadChoice(const YamlNode& entry, const Draft& draft) {
  const std::vector<std::string> choices =
      FindAssetKey(entry.key, draft.place)->choices(draft.place);
  const bool in_python = draft.place == kInPython;
  std::string value = in_python ? entry.Text() : AsciiLower(entry.Text());
  if (std::ranges::count(choices, value) > 0) return value;
  const std::string hint = Suggest(value, choices);
  if (in_python)
    throw entry.Problem(fmt::format("`{}` must be \"{}\"", entry.key, Join(choices, "\" or \"")),
                        hint);
  // The default comes last, since whoever wrote the key most likely meant another value.
  const std::string listed = Join({choices.rbegin(), choices.rend()}, "` or `");
  throw entry.Problem(fmt::format("`{}` is `{}`, not `{}`", entry.key, listed, entry.scalar), hint);
}

int64_t ReadDuration(const YamlNode& entry) {
  if (const auto seconds = ParseSeconds(entry.Text())) return *seconds;
  throw entry.Problem(fmt::format("`{}` must be a duration, not `{}`", entry.key, entry.scalar),
                      "write whole seconds, or hours, minutes and seconds as in `1h30m10s`");
}

int64_t ReadPositive(const YamlNode& entry) {
  if (entry.Integer() > 0) return entry.Integer();
  throw entry.Problem(fmt::format("`{}` must be {}", entry.key, py::kPositive.expected));
}

std::vector<std::string> ReadColumnList(const YamlNode& entry) {
  const bool one =
      entry.kind == YamlNode::Kind::kScalar && entry.scalar.find(',') == std::string::npos;
  std::vector<std::string> columns = one ? std::vector{entry.scalar} : entry.TextList();
  if (columns.empty())
    throw entry.Problem(fmt::format("`{}` needs at least one column", entry.key));
  std::set<std::string> seen;
  for (const std::string& column : columns) {
    if (column.empty())
      throw entry.Problem(fmt::format("a column of `{}` can't be empty", entry.key));
    if (!seen.insert(FoldColumn(column)).second)
      throw entry.Problem(fmt::format("`{}` has `{}` twice", entry.key, column), "keep one");
  }
  return columns;
}

void ReadColumnName(const YamlNode& entry, Draft& draft) {
  if (entry.Text().empty())
    throw entry.Problem(fmt::format("`{}` needs the name of a column", entry.key));
  draft.options[entry.key] = entry.Text();
}

void ReadColumnLineage(const YamlNode& entry, Draft& draft) {
  RefuseInArtifact(entry, draft);
  std::vector<std::string> inputs;
  for (const Input& input : draft.asset.inputs) inputs.push_back(input.name);
  for (const YamlNode& column : entry.items) {
    const auto [sources, added] = draft.Python().column_lineage.try_emplace(FoldColumn(column.key));
    if (!added) {
      throw column.Problem(fmt::format("`column_lineage` has the column `{}` twice", column.key),
                           "column names match without regard to case; keep one");
    }
    for (const YamlNode& source : column.items) {
      if (!draft.asset.FindInputColumn(source.scalar)) {
        throw source.Problem(
            fmt::format("`column_lineage` names `{}`, which is no column of an input",
                        source.scalar),
            inputs.empty() ? "name its table under `inputs`"
                           : "write `namespace.name.column`, for one of " + Join(inputs, ", "));
      }
      sources->second.push_back(source.scalar);
    }
  }
}

void ReadColumnTexts(const YamlNode& entry, Draft& draft) {
  ingest::ReadOptions* options = ReadOptionsOf(draft.asset);
  std::vector<ingest::ColumnType>* types = options != nullptr ? &options->columns : nullptr;
  if (draft.asset.Is<DatabaseSource>()) types = &draft.Database().columns;
  const bool is_code = types == nullptr;
  if (is_code) types = &draft.asset.result_types;
  const size_t earlier_errors = draft.findings.errors.size();
  for (const YamlNode& column : entry.Entries()) {
    draft.findings.Check([&] {
      !is_code || column.kind == YamlNode::Kind::kMap ? ReadTypedColumn(column, *types, draft)
                                                      : DescribeColumn(column.key, column, draft);
    });
  }
  if (!draft.asset.result_types.empty() && draft.findings.errors.size() == earlier_errors)
    RequireAllTypes(entry, *types, "other columns of the result have one", draft);
}

std::vector<ingest::ColumnType> ReadExternalColumns(const YamlNode& entry, Findings& findings) {
  const Settings unused;
  Asset table;
  Draft draft{kInSource, unused, table, findings};
  std::vector<ingest::ColumnType> types;
  for (const YamlNode& column : entry.Entries()) ReadTypedColumn(column, types, draft);
  RequireAllTypes(entry, types, "queries are checked against an external table's types", draft);
  return types;
}

void ReadConnection(const YamlNode& entry, Draft& draft) {
  draft.Database().connection = entry.Text();
  if (Findings().Check([&] { secrets::CheckName(entry.scalar, "a secret"); })) return;
  // The error doesn't quote its line, which may hold a password.
  throw Error(ErrorKind::kInvalid, Location{entry.source->path, entry.line},
              "`connection` must be the name of a secret",
              "store the URL with `lakana secret create shop_db`, and write `connection: shop_db`");
}

void ReadFileChoice(const YamlNode& entry, Draft& draft) {
  const auto choice = std::ranges::find(ingest::AllChoices(), entry.key, &ingest::ChoiceSpec::key);
  const bool is_list = choice->repeats && entry.kind == YamlNode::Kind::kList;
  const auto values = is_list ? entry.TextList() : std::vector{entry.Text()};
  CheckAt(entry, [&] { ingest::CheckChoice(entry.key, values); });
  ReadOptionsOf(draft.asset)->choices[entry.key] = values;
}

void ReadInputs(const YamlNode& entry, Draft& draft) {
  for (const YamlNode& input : entry.items) {
    try {
      catalog::CheckTableName(input.scalar);
      draft.asset.inputs.push_back({input.scalar, input.line, 0, input.key});
    } catch (const Error& error) {
      draft.findings.errors.push_back(input.Problem(
          fmt::format("the input `{}` must be a `namespace.name`: {}", input.key, error.message)));
    }
  }
}

void ReadLookback(const YamlNode& entry, Draft& draft) {
  if (!ParseLookback(entry.Text())) {
    throw entry.Problem(
        fmt::format("`lookback` must be a duration or a number from 0 up, not `{}`", entry.scalar),
        "write days, hours, minutes and seconds as in `3d` or `1h30m`; for a numeric key, a "
        "number");
  }
  draft.options[entry.key] = Trim(entry.scalar);
}

void ReadMemory(const YamlNode& entry, Draft& draft) {
  constexpr int64_t kLeast = 1'000'000;
  const int64_t bytes = ParseBytes(entry.scalar).value_or(0);
  if (bytes < kLeast)
    throw entry.Problem(R"(`memory` must be a whole size from 1MB up, such as "512MB" or "2GiB")");
  draft.Python().memory = bytes;
}

void ReadPartitionBy(const YamlNode& entry, Draft& draft) {
  const bool one = entry.kind == YamlNode::Kind::kScalar;
  const std::vector<std::string> written = one ? std::vector{entry.scalar} : entry.TextList();
  std::vector<std::string> terms;
  for (const std::string& text : written) {
    const YamlNode& place = one ? entry : entry.items.at(terms.size());
    terms.push_back(text);
    try {
      terms.back() = iceberg::ParsePartitionBy(terms).back().ToString();
    } catch (const Error& error) {
      throw place.Problem(error.message, error.hint);
    }
  }
  draft.asset.partition_by = std::move(terms);
}

void ReadRemoteTable(const YamlNode& entry, Draft& draft) {
  draft.Database().table = entry.Text();
  CheckAt(entry, [&] { sources::SplitTableName(entry.scalar); });
}

void ReadRetries(const YamlNode& entry, Draft& draft) {
  const int64_t retries = entry.Integer();
  if (retries < 0) throw entry.Problem("`retries` can't be negative");
  if (retries > draft.settings.max_retries) {
    throw entry.Problem(fmt::format("`retries` is {}, above the operator's maximum of {}", retries,
                                    draft.settings.max_retries),
                        "lower it, or raise LAKANA_RUN__MAX_RETRIES");
  }
  draft.asset.policy.retries = retries;
}

void ReadSecrets(const YamlNode& entry, Draft& draft) {
  for (const YamlNode& name : entry.items) {
    try {
      secrets::CheckName(name.scalar, "a secret");
      draft.Python().secrets.push_back(name.scalar);
    } catch (const Error& error) {
      draft.findings.errors.push_back(name.Problem(error.message, error.hint));
    }
  }
}

void ReadSourcePath(const YamlNode& entry, Draft& draft) {
  if (entry.kind == YamlNode::Kind::kList) {
    throw entry.Problem("`path` is one pattern, not a list",
                        "use `*` or `**`, or a source for each");
  }
  std::string path(Trim(entry.Text()));
  CheckAt(entry, [&] { const sources::Pattern checked(path); });
  auto* files = std::get_if<Source>(&draft.asset.kind);
  (files != nullptr ? files->pattern : draft.Database().file) = std::move(path);
}

void ReadTags(const YamlNode& entry, Draft& draft) {
  std::vector<std::string> tags;
  for (std::string& tag : entry.TextList()) {
    if (Trim(tag).empty()) throw entry.Problem("a tag can't be empty");
    if (std::ranges::count(tags, tag) == 0) tags.push_back(std::move(tag));
  }
  draft.asset.descriptions.tags = std::move(tags);
}

void ReadTimeout(const YamlNode& entry, Draft& draft) {
  const int64_t timeout = ReadDuration(entry);
  const int64_t longest = draft.settings.max_timeout;
  if (timeout == 0)
    throw entry.Problem("`timeout` must be at least 1s", "leave it out for the longest");
  if (timeout > longest) {
    throw entry.Problem(fmt::format("`timeout` is {}, above the operator's maximum of {}",
                                    FormatSeconds(timeout), FormatSeconds(longest)),
                        "lower it, or raise LAKANA_RUN__MAX_TIMEOUT_SECONDS");
  }
  draft.asset.policy.timeout = timeout;
}

}  // namespace lakana::project
