#include "tasks/run_checks.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/sql/substitution.h"
#include "project/manifest/graph.h"
#include "query/bad_rows.h"
#include "query/policies.h"
#include "records/code_store.h"
#include "refresh/new_rows.h"
#include "storage/checksums.h"
#include "tasks/passed_checks.h"

namespace lakana::tasks {
namespace {

using project::Asset;
using project::Check;

class Checker {
 public:
  Checker(const query::Context& context, const project::Manifest& manifest, const Asset& asset)
      : context_(context), manifest_(manifest), asset_(asset) {}

  // Returns those of the short `forms` that pass in one shared scan. If the scan fails, each check
  // runs alone, which shows the one at fault. `rows` may give a part of the table to scan instead.
  std::set<const Check*> ScanShortForms(const std::vector<const Check*>& forms,
                                        const std::function<std::string()>& rows = {}) const {
    std::set<const Check*> passed;
    if (forms.empty()) return passed;
    try {
      query::TableResolver resolver;
      if (rows) {
        resolver = [&](const engine::TableReference& table) -> std::optional<query::ResolvedTable> {
          if (FoldName(table.name) != FoldName(asset_.name)) return std::nullopt;
          return query::ResolvedTable{engine::SplicedSql(rows())};
        };
      }
      const query::BoundQuery scan =
          query::Bind(context_, project::SharedScanSql(TableOf(forms), forms), {}, {},
                      engine::FileInStar::kHidden, resolver);
      RequireWholeTable(scan);
      const Json counts = scan.sql.Execute(context_.engine, context_.cancel).at(0);
      for (size_t i = 0; i < forms.size(); ++i) {
        if (counts.at(i) == 0) passed.insert(forms[i]);
      }
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kCancelled) throw;
    }
    return passed;
  }

  // Like ScanShortForms, for checks that the table passed before `write` changed some of its rows.
  std::set<const Check*> ScanNewRows(const std::vector<const Check*>& forms,
                                     const write::StagedWrite& write) const {
    if (!write.change) return {forms.begin(), forms.end()};
    // A new row can repeat the key of an old one, so `unique` must see those too.
    std::map<std::string, std::vector<const Check*>> by_key;
    for (const Check* check : forms)
      by_key[check->kind == project::CheckKind::kUnique ? check->columns.at(0) : ""].push_back(
          check);
    std::set<const Check*> passed;
    for (const auto& group : by_key) {
      passed.merge(ScanShortForms(group.second, [&] {
        return refresh::SelectNewRows(context_, write.change->object, write, group.first);
      }));
    }
    return passed;
  }

  void Run(const Check& check, records::CheckRecord& record) const {
    std::string text;
    try {
      text = check.IsShort()
                 ? project::BadRowsSql(TableOf({&check}), check)
                 : DecodeSource(records::LoadCode(context_.store, check.hash), check.path);
      FindBadRows(check, text.substr(check.sql_offset), record);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kCancelled) throw;
      access::AuditDenial(context_.database, context_.caller, context_.environment.name,
                          "check " + record.FullName(), error);
      if (check.IsShort()) error.offset.reset();
      query::LocateError(error, check.path, text, check.sql_offset);
      if (!error.location) error.location = {check.path, check.line};
      record.state = records::CheckState::kErrored;
      record.bad_rows.reset();
      record.error = error;
    }
  }

 private:
  // REQUIRES: the checks judge one table.
  project::CheckedTable TableOf(const std::vector<const Check*>& checks) const {
    project::CheckedTable table{checks[0]->subject.empty() ? asset_.name : checks[0]->subject};
    if (std::ranges::any_of(checks, &Check::MayNameStructField))
      table.columns =
          query::Outline(context_, "FROM " + engine::QuoteTable(table.name), {}, {}).columns;
    return table;
  }

  // Rows that a policy hid from the check would be published unchecked.
  void RequireWholeTable(const query::BoundQuery& query) const {
    if (asset_.only_checked) return;
    for (size_t i = 0; i < query.objects.size(); ++i) {
      if (query.inputs[i].policy_hash.empty()) continue;
      if (FoldName(query.objects[i].name) == FoldName(asset_.name))
        query::RefuseUnderPolicy(context_, query.objects[i], "a check of the whole table");
    }
  }

  void FindBadRows(const Check& check, const std::string& sql, records::CheckRecord& record) const {
    const engine::Definitions definitions = manifest_.Definitions(check.whole_names);
    const query::BoundQuery rows = query::Bind(context_, sql, definitions);
    RequireWholeTable(rows);
    for (size_t i = 0; i < rows.objects.size(); ++i) {
      record.inputs.push_back({catalog::Object(rows.objects[i]), rows.inputs[i].policy_hash,
                               rows.inputs[i].beneath_view});
    }
    const TempDir folder(context_.scratch);
    const fs::path file = folder.path() / "rows.parquet";
    record.bad_rows = query::WriteBadRows(context_, rows, file);
    if (record.bad_rows == 0) {
      record.inputs.clear();
      return;
    }
    record.state = check.blocks ? records::CheckState::kBlocked : records::CheckState::kWarned;
    record.sql = engine::ViewSql(sql, definitions, context_.engine, context_.cancel);
    const std::string key =
        storage::AdoptWithChecksum(context_.store, "checks/" + NewId(), ".parquet", file);
    context_.store.Flush({key});
    record.rows_key = key;
  }

  const query::Context& context_;
  const project::Manifest& manifest_;
  const Asset& asset_;
};

bool ChangesUnbuilt(const Asset& asset) { return asset.only_checked || asset.Is<project::View>(); }

}  // namespace

std::vector<records::CheckRecord> RunChecks(const query::Context& context,
                                            const project::Manifest& manifest, const Asset& asset,
                                            BuiltAsset& built) {
  const Cancellation timed(&context.cancel,
                           asset.policy.timeout.value_or(context.settings.max_timeout));
  const query::Context limited = context.Under(timed);
  const Checker checker(limited, manifest, asset);
  std::optional<PassedChecks> earlier;
  if (built.refresh) earlier.emplace(limited, asset, built.refresh->passed_before);
  std::vector<const Check*> known;
  std::vector<const Check*> others;
  for (const Check& check : asset.checks) {
    if (check.SharesScan())
      (earlier && earlier->HoldsForKeptRows(check) ? known : others).push_back(&check);
  }
  std::set<const Check*> passed = checker.ScanShortForms(others);
  passed.merge(checker.ScanNewRows(known, built.write));
  std::vector<records::CheckRecord> records;
  for (const Check& check : asset.checks) {
    records::CheckRecord& record =
        records.emplace_back(records::CheckRecord{.table = asset.name,
                                                  .name = check.name,

                                                  .bad_rows = 0,
                                                  .checked_at = NowMillis()});
    if (!passed.contains(&check)) checker.Run(check, record);
    if (earlier && record.state == records::CheckState::kPassed)
      earlier->NotePass(check, built.refresh->basis);
  }
  return records;
}

std::optional<Error> FindBlock(const Asset& asset,
                               const std::vector<records::CheckRecord>& checks) {
  std::vector<std::string> names;
  const Check* first = nullptr;
  ErrorKind kind = ErrorKind::kTransient;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (!checks[i].Blocks()) continue;
    names.push_back("`" + checks[i].name + "`");
    if (first == nullptr) first = &asset.checks[i];
    // Retry only if every blocking check had a retryable error, and none found bad rows.
    if (!checks[i].error || !TraitsOf(checks[i].error->kind).retried) kind = ErrorKind::kFailed;
  }
  if (first == nullptr) return std::nullopt;
  const bool has_readers = asset.Is<project::View>() || asset.path.starts_with("checks/");
  const char* if_unbuilt = has_readers ? ", so its readers don't run" : "";
  return Error(
      kind, Location{first->path, first->line},
      fmt::format("the check{} {} didn't pass{}", names.size() > 1 ? "s" : "", Join(names, ", "),
                  asset.only_checked ? if_unbuilt : ", so nothing was published"),
      "correct the data or the check, and go on with `lakana runs resume`");
}

void AddCheckTasks(project::Manifest& manifest, std::vector<bool>& selected,
                   const std::set<std::string>& also) {
  const auto may_need_one = [](const Asset& asset) {
    return ChangesUnbuilt(asset) && !asset.checks.empty();
  };
  if (also.empty() && manifest.checked_inputs.empty() &&
      std::ranges::none_of(manifest.assets, may_need_one))
    return;
  const std::vector<bool> before = std::exchange(selected, {});
  manifest.MergeCheckedInputs();
  size_t next = 0;
  for (const Asset& asset : manifest.assets)
    selected.push_back(!asset.only_checked && before[next++]);

  std::vector<size_t> open;
  for (size_t i = 0; i < selected.size(); ++i) {
    if (selected[i] || also.contains(FoldName(manifest.assets[i].name))) open.push_back(i);
  }
  const project::Edges parents = project::ParentsOf(manifest);
  for (std::vector<bool> seen(selected.size()); !open.empty();) {
    const size_t index = open.back();
    open.pop_back();
    Asset& asset = manifest.assets[index];
    if (seen[index] ||
        (!selected[index] && !ChangesUnbuilt(asset) && !also.contains(FoldName(asset.name))))
      continue;
    seen[index] = true;
    if (!selected[index] && !asset.checks.empty()) selected[index] = asset.only_checked = true;
    open.insert(open.end(), parents[index].begin(), parents[index].end());
  }
}

}  // namespace lakana::tasks
