#include "sources/take.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/progress.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "iceberg/evolution.h"
#include "ingest/folder_columns.h"
#include "query/file_column.h"
#include "sources/batch.h"
#include "sources/changes.h"
#include "sources/lost_rows.h"
#include "write/renames.h"
#include "write/rewrite.h"

namespace lakana::sources {
namespace {

using iceberg::Field;
using iceberg::SchemaChange;
using ingest::kFileColumn;
using query::HasFileColumn;

constexpr Millis kProgressInterval{10'000};

// Moves the warnings to the log that are too many to show.
void Shorten(std::vector<std::string>& warnings, const std::function<void(std::string_view)>& log) {
  constexpr size_t kMaxWarnings = 20;
  if (warnings.size() <= kMaxWarnings + 1) return;
  const std::vector<std::string> rest(warnings.begin() + kMaxWarnings, warnings.end());
  log("warning: " + Join(rest, "\nwarning: ") + "\n");
  warnings.resize(kMaxWarnings);
  warnings.push_back(fmt::format("the task's log has {}", Count(std::ssize(rest), "more warning")));
}

class Taking {
 public:
  Taking(const query::Context& context, const catalog::Object& target, const Source& source)
      : context_(context),
        target_(target),
        source_(source),
        write_(context, target),
        append_(source.incremental && target.Exists() && !target.IsView() &&
                (table_.Rows() > 0 || HasFileColumn(before_))) {}

  write::StagedWrite Run(FileSet& files, const std::function<void(std::string_view)>& log) {
    Ledger ledger = ReadLedger();
    if (source_.keyed) earlier_ = ledger;
    if (ReadsAllAgain()) ledger = {};
    const Listing listing = files.List(context_.cancel);
    const std::vector<ListedFile>& listed = listing.files;
    Changes changes = FetchChanges(context_, target_, files, listed, ledger, write_.NewFolder());
    warnings_ = std::move(changes.warnings);
    CheckIsComplete(changes, listed.empty());
    const bool has_news = !changes.parts.empty();
    std::optional<Error> doubt;
    if (ReadsAllAgain()) {
      RefuseAbsentFiles(listing, earlier_);
    } else if (source_.keyed) {
      PlanReplay(context_, *source_.keyed, files, listing, earlier_, ledger, changes,
                 write_.NewFolder());
      doubt = DoubtOrder(*source_.keyed, listing, earlier_, ledger, changes);
    }
    for (const std::string& link : listing.broken_links)
      warnings_.push_back(EscapeControls(link) + ": the symbolic link is broken, so it is skipped");
    if (!append_) {
      const std::vector<std::string> lost = CheckMissingFiles(context_, table_, listing, ledger);
      warnings_.insert(warnings_.begin(), lost.begin(), lost.end());
    }
    if (changes.unfinished.empty()) write_.staged.listing = HashListing(listed);
    write::StagedWrite staged = [&] {
      if (append_ && !has_news) return std::move(write_.staged);
      const ProgressWatch progress(kProgressInterval, kProgressInterval,
                                   [&](const std::string& status) { log(status + "\n"); });
      return Stage(changes, ledger);
    }();
    if (doubt && staged.changed_rows.value_or(0) + staged.removed_rows > 0) throw std::move(*doubt);
    log(fmt::format("{} matched; took {} new and {} changed\n", Count(std::ssize(listed), "file"),
                    WithThousands(std::ssize(changes.parts) - changes.replacing),
                    WithThousands(changes.replacing)));
    if (removed_rows_ > 0) log(fmt::format("removed {}\n", Count(removed_rows_, "earlier row")));
    Shorten(staged.warnings, log);
    return staged;
  }

 private:
  // Only all the files together show which keys are missing. A table that becomes a history needs
  // a write, even if no file is new.
  bool ReadsAllAgain() const {
    if (!append_ || !source_.keyed) return false;
    const auto is_new = [&](auto& name) { return iceberg::FindField(before_, name) == nullptr; };
    return source_.keyed->deletes_missing ||
           std::ranges::any_of(source_.keyed->added_columns, is_new);
  }

  Ledger ReadLedger() const {
    if (!append_) return {};
    if (!HasFileColumn(before_)) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("`{}` has rows but no `{}` column, so Lakana can't tell which files "
                              "were already loaded",
                              target_.name, kFileColumn),
                  "replace its rows with `lakana run --full-refresh`, or rename the source");
    }
    return ReadEarlierLedger();
  }

  Ledger ReadEarlierLedger() const {
    const iceberg::Snapshot* snapshot = table_.CurrentSnapshot();
    if (snapshot == nullptr) return {};
    if (!LedgerKeys(*snapshot).empty()) return {context_.store, *snapshot};
    // A writer dropped it. The rows still tell the files' names, and each will count as changed.
    Ledger ledger;
    const std::string names = fmt::format("SELECT DISTINCT {0} FROM ({1}) WHERE {0} IS NOT NULL",
                                          kFileColumn, catalog::ScanTable(context_.store, table_));
    for (const Json& row : context_.engine.Execute(names, context_.cancel))
      ledger.Set(row.at(0), {});
    return ledger;
  }

  // What replaces a table's rows mustn't lack any, through a slow writer or a missing disk.
  void CheckIsComplete(const Changes& changes, bool none_matched) {
    const bool needs_all = !append_ || ReadsAllAgain();
    const bool discards = needs_all && table_.Rows() > 0;
    for (const std::string& name : changes.unfinished) {
      if (needs_all && (discards || !source_.incremental || changes.parts.empty())) {
        throw Error(
            ErrorKind::kTransient, Location{name}, "the file is still being written",
            "run again when it is done, or write files under another name and then rename them");
      }
      warnings_.push_back(name +
                          ": the file is still being written, so it is left for a later run");
    }
    const std::string none =
        fmt::format("no file {}matches `{}`", none_matched ? "" : "with content ", source_.path);
    if (needs_all && changes.parts.empty() && (discards || source_.options.columns.empty())) {
      throw Error(ErrorKind::kNotFound, none,
                  discards ? "check the path; the table keeps its rows"
                           : "check the path; to make the table before its first file, give types "
                             "under `columns`");
    }
    if (none_matched) warnings_.push_back(none);
  }

  write::StagedWrite Stage(Changes& changes, const Ledger& ledger) {
    ingest::DataFile like{.options = source_.options, .options_file = source_.definition};
    if (append_) like.table_columns = before_;
    std::erase_if(like.table_columns,
                  [](const Field& field) { return FoldColumn(field.name) == kFileColumn; });
    std::vector<Field> added;
    for (size_t i = 0; append_ && source_.keyed && i < source_.keyed->added_columns.size(); ++i) {
      const Field* field = iceberg::FindField(before_, source_.keyed->added_columns[i]);
      if (field == nullptr) continue;
      added.push_back(*field);
      std::erase(like.table_columns, *field);
    }
    std::vector<Field> fields =
        ReadBatch(context_, std::move(like), source_.renamed_columns, changes.parts, warnings_,
                  [&](const std::string& name) { return MayAddFolderColumn(name); });
    AddDeclared(fields, !changes.parts.empty());
    fields.push_back({0, std::string(kFileColumn)});
    added.insert(added.begin(), fields.begin(), fields.end());
    const iceberg::Evolution evolution = iceberg::Evolve(before_, added, table_.last_column_id);
    if (append_) CheckChanges(evolution.changes, changes.parts);
    if (source_.keyed) {
      write::StagedWrite staged =
          StageKeyed(context_, target_, *source_.keyed, fields, changes.parts, earlier_, ledger);
      staged.warnings.insert(staged.warnings.begin(), warnings_.begin(), warnings_.end());
      staged.listing = write_.staged.listing;
      return staged;
    }

    write_.Prepare({evolution.fields, evolution.last_column_id, !append_}, source_.partition_by);
    catalog::TableUpdate& update = write_.staged.update;
    // A text file's rows are at hand, while a Parquet file's are counted once they are written.
    std::vector<std::string> maybe_empty;
    for (const ingest::Part& part : changes.parts) {
      if (!append_ && (!part.clean || part.clean->IsEmpty())) maybe_empty.push_back(part.name);
    }
    write_.Add(
        WriteBatch(context_, update.fields, write_.Spec(), changes.parts, write_.NewFolder()));
    const std::vector<std::string> emptied =
        WarnOfEmptiedFiles(context_, table_, update, std::move(maybe_empty));
    warnings_.insert(warnings_.begin(), emptied.begin(), emptied.end());
    if (!changes.outdated.empty()) RemoveRowsOf(changes.outdated);
    update.properties[query::kLedgerProperty] = ledger.Save(context_.store, target_);
    return write_.Stage();
  }

  // A table whose rows came from such folders, and which lacks their column, doesn't gain it
  // unasked: its earlier rows would have NULL there, and its readers may make that column
  // themselves.
  bool MayAddFolderColumn(const std::string& name) {
    if (source_.full_refresh || !HasFileColumn(before_) || iceberg::FindField(before_, name))
      return true;
    const auto is_named = [&](const std::string& other) {
      return FoldColumn(other) == FoldColumn(name);
    };
    const bool is_declared =
        std::ranges::any_of(source_.options.columns, is_named, &ingest::ColumnType::name);
    const auto was_in_such_a_folder = [&](const auto& taken) {
      return std::ranges::any_of(ingest::FolderValuesOf(taken.first), is_named,
                                 &ingest::FolderValue::column);
    };
    if (!append_ || source_.evolve_schema) {
      if (is_declared) return true;
      Ledger earlier;
      UnlessDamaged([&] { earlier = ReadEarlierLedger(); });
      if (std::ranges::none_of(earlier.files(), was_in_such_a_folder)) return true;
    }
    warnings_.push_back(
        fmt::format("the table has no column for the folders `{}=...`; to add it, run with "
                    "`--full-refresh`, which keeps only the rows of files that still exist",
                    name));
    return false;
  }

  // A column with a type is there before the first file has it, so that readers can rely on it.
  void AddDeclared(std::vector<Field>& fields, bool any_file) {
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const Field& field : fields) names.push_back(field.name);
    for (const auto& [name, type] : source_.options.columns) {
      if (iceberg::FindField(fields, name) != nullptr) continue;
      if (!append_ || source_.evolve_schema)
        fields.push_back({0, name, ingest::ParseColumnType(type)});
      if (!any_file) continue;
      const std::string nearest = Suggest(name, names);
      warnings_.push_back(fmt::format("`columns` gives a type for `{}`, which no file has{}{}",
                                      name, nearest.empty() ? "" : "; ", nearest));
    }
  }

  void CheckChanges(const std::vector<SchemaChange>& changes,
                    const std::vector<ingest::Part>& parts) {
    for (const SchemaChange& change : changes) {
      if (change.kind == SchemaChange::Kind::kAdded || change.kind == SchemaChange::Kind::kWidened)
        continue;
      throw Error(ErrorKind::kInvalid,
                  change.ToString() + ", which would hide the values that are already loaded",
                  "restore the type, or read the files again with `lakana run --full-refresh`");
    }
    if (source_.evolve_schema) {
      for (const SchemaChange& change : changes)
        warnings_.push_back("the table changes: " + change.ToString());
    }
    if (changes.empty() || source_.evolve_schema) return;
    std::string message = fmt::format("the columns differ from those of `{}`:", target_.name);
    for (const SchemaChange& change : changes) message += "\n  - " + change.ToString();
    Error error(ErrorKind::kInvalid, message,
                fmt::format("to let the table change, set `evolve_schema: true` in {}",
                            source_.definition));
    const auto culprit = std::ranges::find_if(parts, [&](const ingest::Part& part) {
      return std::ranges::any_of(
          iceberg::Evolve(before_, part.fields, table_.last_column_id).changes,
          [](auto& change) { return change.kind == SchemaChange::Kind::kAdded; });
    });
    if (culprit == parts.end()) throw std::move(error);
    error.location = Location{culprit->name};
    std::vector<Field> given = culprit->fields;
    given.push_back({0, std::string(kFileColumn)});
    // A file's types are inferred, so a column that has only one possible successor may differ
    // there.
    const auto lacked_by = [](const std::vector<Field>& fields) {
      return
          [&fields](const Field& each) { return iceberg::FindField(fields, each.name) == nullptr; };
    };
    if (std::ranges::count_if(before_, lacked_by(given)) == 1 &&
        std::ranges::count_if(given, lacked_by(before_)) == 1) {
      iceberg::Type& found = std::ranges::find_if(given, lacked_by(before_))->type;
      const iceberg::Type& stored = std::ranges::find_if(before_, lacked_by(given))->type;
      if (stored.id == iceberg::TypeId::kString || (stored.IsNumeric() && found.IsNumeric()))
        found = stored;
    }
    const std::string offer = write::OfferRenames(before_, given, write::RenameSyntax::kYaml);
    if (!offer.empty()) error.hint = offer + "; otherwise, " + error.hint;
    throw std::move(error);
  }

  // Drops the data files that have rows of these files, and writes their other rows again.
  void RemoveRowsOf(const std::vector<Outdated>& outdated) {
    std::vector<std::string> quoted;
    quoted.reserve(outdated.size());
    for (const Outdated& file : outdated) quoted.push_back(engine::QuoteText(file.name));
    const std::string in_outdated = fmt::format(" IN ({})", Join(quoted, ", "));
    const std::string is_outdated = std::string(kFileColumn) + in_outdated;
    const catalog::LiveFiles live = catalog::ListFiles(context_.store, table_);
    if (live.data.empty()) return;
    catalog::TableUpdate& update = write_.staged.update;
    catalog::LiveFiles mixed{.deletes = live.deletes};
    const std::vector<Field> names = {*iceberg::FindField(before_, kFileColumn)};
    const std::string counts = fmt::format(
        "SELECT __file, {}, count(*) FROM ({}) WHERE {} GROUP BY 1, 2", kFileColumn,
        catalog::ScanFiles(context_.store, table_, live, {&names, /*places=*/true}), is_outdated);
    std::map<size_t, int64_t> by_data_file;
    std::map<std::string, int64_t> by_name;
    for (const Json& row : context_.engine.Execute(counts, context_.cancel)) {
      by_data_file[row.at(0).get<size_t>()] += row.at(2).get<int64_t>();
      by_name[row.at(1).get<std::string>()] += row.at(2).get<int64_t>();
    }
    catalog::LiveFiles touched{.deletes = live.deletes};
    for (const auto& [index, rows] : by_data_file) {
      removed_rows_ += rows;
      touched.data.push_back(live.data.at(index));
      if (rows == live.data[index].file.record_count) {
        update.removed.push_back(live.data[index].file.path);
      } else {
        mixed.data.push_back(live.data[index]);
      }
    }
    if (touched.data.empty()) return;
    const std::string old_rows =
        fmt::format("FROM ({}) WHERE {}",
                    catalog::ScanFiles(context_.store, table_, touched, {.fields = &update.fields}),
                    is_outdated);
    std::ranges::move(WarnOfOverwrittenRows(context_, old_rows, by_name, update, outdated),
                      std::back_inserter(warnings_));
    const size_t position = iceberg::FindField(update.fields, kFileColumn) - update.fields.data();
    write::RewriteWithout(
        write_, mixed,
        {engine::PositionalName(position) + in_outdated, {update.fields[position].id}},
        mixed.data.size() == 1 ? engine::RowOrder::kAcrossFiles : engine::RowOrder::kAny);
  }

  const query::Context& context_;
  const catalog::Object& target_;
  const Source& source_;
  write::TableWrite write_;
  const iceberg::TableMetadata& table_ = write_.table;
  const std::vector<Field>& before_ = write_.old_fields;
  std::vector<std::string>& warnings_ = write_.staged.warnings;
  const bool append_;
  Ledger earlier_;  // The ledger before this run. Set only for a keyed source.
  int64_t removed_rows_ = 0;
};

}  // namespace

std::string HashListing(const std::vector<ListedFile>& listed) {
  std::string text;
  for (const ListedFile& file : listed)
    text.append(file.stamp).append("\t").append(file.name) += '\0';
  return Sha256(text);
}

write::StagedWrite TakeFiles(const query::Context& context, const catalog::Object& target,
                             const Source& source, const Reach& reach,
                             const std::function<void(std::string_view)>& log) {
  const auto files = OpenFileSet(Pattern(source.path), reach);
  return Taking(context, target, source).Run(*files, log);
}

}  // namespace lakana::sources
