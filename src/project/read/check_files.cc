#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/sql/fingerprint.h"
#include "engine/sql/parsed_query.h"
#include "project/keys/key_readers.h"
#include "project/layout.h"
#include "project/read/front_matter.h"
#include "project/read/query_inputs.h"
#include "project/read/readers.h"
#include "query/bind.h"
#include "query/context.h"

namespace lakana::project {
namespace {

void ReadCheckEntry(const YamlNode& entry, Check& check, Findings& findings) {
  if (entry.key == "description") {
    check.description = ReadProse(entry, findings);
    return;
  }
  if (entry.key != "on_failure") throw entry.UnknownKey({"description", "on_failure"});
  if (entry.Text() != "block" && entry.Text() != "warn") {
    throw entry.Problem(fmt::format("`on_failure` must be block or warn, not `{}`", entry.scalar),
                        Suggest(entry.scalar, {"block", "warn"}));
  }
  check.blocks = entry.scalar == "block";
}

// The same check of the last deploy, if its query needn't be parsed again.
const Check* UnchangedChecks(const ReadContext& context, const Asset& table, const Check& check) {
  const Asset* old = context.same_definitions ? context.previous->Find(table.name) : nullptr;
  if (old == nullptr || !old->problems.empty()) return nullptr;
  const auto same = std::ranges::find(old->checks, check.hash, &Check::hash);
  // A check may name its own table briefly, so it is parsed again if it names any that way.
  return same == old->checks.end() || !same->whole_names.empty() ? nullptr : &*same;
}

// Notes what the check's query uses, and returns that query.
engine::ParsedQuery ParseCheck(const ReadContext& context, const Asset& table, std::string_view sql,
                               Check& check) {
  auto query = engine::ParseQuery(sql, context.engine, context.cancel, context.definitions);
  check.whole_names = context.tables.Resolve(table.name, query, TableSearch::Own::kFirst);
  check.variables = query.variables;
  check.macros = query.macros;
  return query;
}

void NoteFingerprint(std::string_view sql, Check& check) {
  const engine::Fingerprint fingerprint = engine::FingerprintOf(sql);
  check.code_hash = fingerprint.hash;
  check.volatile_call = fingerprint.volatile_call;
}

void ReadCheckQuery(const ReadContext& context, const Asset& table, const std::string& text,
                    Check& check) {
  if (const Check* old = UnchangedChecks(context, table, check)) {
    check.inputs = old->inputs;
    check.variables = old->variables;
    check.macros = old->macros;
    return;
  }
  try {
    const auto query = ParseCheck(context, table, text.substr(check.sql_offset), check);
    check.inputs = InputsOf(query, text, check.sql_offset);
  } catch (Error& error) {
    query::LocateError(error, check.path, text, check.sql_offset);
    if (!error.location) error.location = Location::Line(check.path, text, check.line);
    throw;
  }
}

// A check that can't be read is still added, so that its table never counts as unchecked.
void AddCheck(const ReadContext& context, const CheckFile& file, Asset& table,
              std::vector<Error>& warnings) {
  Check check{.name = file.name, .path = file.path, .hash = context.tree.files.at(file.path).hash};
  Findings findings;
  findings.Check([&] {
    const std::string text = context.tree.ReadText(file.path);
    const FrontMatter block = FindFrontMatter(file.path, text, findings);
    check.sql_offset = block.sql_begin;
    const size_t first = text.find_first_not_of(" \t\n", block.sql_begin);
    check.line = Location::At("", text, first == std::string::npos ? block.sql_begin : first).line;
    findings.Check([&] {
      const YamlNode root = ParseYaml({file.path, text}, block.yaml_begin, block.yaml_end);
      for (const YamlNode& entry : root.Entries())
        findings.Check([&] { ReadCheckEntry(entry, check, findings); });
    });
    ReadCheckQuery(context, table, text, check);
    NoteFingerprint(text.substr(check.sql_offset), check);
  });
  for (const Check& other : table.checks) {
    if (FoldName(other.name) != FoldName(check.name)) continue;
    findings.errors.emplace_back(ErrorKind::kInvalid, Location{file.path, 1},
                                 fmt::format("`{}` already has a check `{}`, at {}:{}", table.name,
                                             other.name, other.path, other.line),
                                 "rename this file");
  }
  table.checks.push_back(std::move(check));
  std::ranges::move(findings.errors, std::back_inserter(table.problems));
  std::ranges::move(findings.warnings, std::back_inserter(warnings));
}

Error NoSuchTable(const CheckFile& file, const Manifest& manifest,
                  const std::vector<catalog::Object>& existing, size_t earlier_errors) {
  std::vector<std::string> names;
  if (earlier_errors < kMostSuggestions) {
    names.reserve(manifest.assets.size() + existing.size());
    for (const Asset& asset : manifest.assets) names.push_back(asset.name);
    for (const catalog::Object& object : existing) names.push_back(object.name);
  }
  const std::string nearest = Suggest(file.table, names);
  return {ErrorKind::kNotFound, Location{file.path, 1},
          fmt::format("this checks `{}`, which is neither built by this project nor a table that "
                      "you can read",
                      file.table),
          nearest.empty() ? "a check lies in checks/<namespace>/<table>/" : nearest};
}

}  // namespace

void ReadCheckFiles(const ReadContext& context, const std::vector<catalog::Object>& existing,
                    Manifest& manifest, Findings& findings) {
  const std::vector<CheckFile> files = FindCheckFiles(context.tree, findings);
  if (files.empty()) return;
  std::map<std::string, const catalog::Object*> objects;
  for (const catalog::Object& object : existing) objects[FoldName(object.name)] = &object;
  std::map<std::string, Asset> only_read;
  for (const CheckFile& file : files) {
    const auto index = manifest.IndexOf(file.table);
    const auto object = objects.find(FoldName(file.table));
    const bool exists = object != objects.end();
    if (!index && !exists && manifest.FindDeclared(file.table) == nullptr) {
      findings.errors.push_back(NoSuchTable(file, manifest, existing, findings.errors.size()));
    } else if (index ? manifest.assets[*index].Is<Artifact>()
                     : exists && object->second->IsArtifact()) {
      findings.errors.emplace_back(
          ErrorKind::kInvalid, Location{file.path, 1},
          fmt::format("`{}` is an artifact, and only a table or a view has checks", file.table),
          "let its function raise an exception instead");
    } else if (index) {
      AddCheck(context, file, manifest.assets[*index], findings.warnings);
    } else {
      const Asset table{.name = exists ? object->second->name : file.table,
                        .path = file.path,
                        .only_checked = true};
      AddCheck(context, file, only_read.try_emplace(FoldName(file.table), table).first->second,
               findings.warnings);
    }
  }
  for (auto& [key, table] : only_read) manifest.checked_inputs.push_back(std::move(table));
}

void ReadExpressionChecks(const ReadContext& context, Manifest& manifest) {
  for (Asset& table : manifest.assets) {
    for (Check& check : table.checks) {
      if (check.kind != CheckKind::kExpression) continue;
      try {
        const std::string sql = BadRowsSql({table.name}, check);
        for (const Input& input : InputsOf(ParseCheck(context, table, sql, check), sql, 0)) {
          if (FoldName(input.name) != FoldName(table.name))
            check.inputs.push_back({input.name, check.line});
        }
        NoteFingerprint(sql, check);
      } catch (const Error& error) {
        if (error.kind != ErrorKind::kQuery) throw;
        table.problems.emplace_back(error.kind,
                                    error.location.value_or(Location{check.path, check.line}),
                                    error.message, error.hint);
      }
    }
  }
}

}  // namespace lakana::project
