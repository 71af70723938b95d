#include "sources/batch.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "engine/parquet/parquet_writer.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "ingest/folder_columns.h"
#include "ingest/reading.h"
#include "query/bind.h"
#include "sources/parallel.h"

namespace lakana::sources {
namespace {

using iceberg::Field;
using ingest::Part;

// These limits apply to one write. Keeping the rows' order takes memory, and a long UNION is slow
// to plan.
constexpr uintmax_t kMaxBytes = 512 << 20;
constexpr size_t kMaxSelects = 64;

// Says each note once, with the first file that it is true of.
void AddNotes(const std::vector<Part>& parts, const std::vector<Field>& fields,
              std::vector<std::string>& notes) {
  std::map<std::string, size_t> positions;
  std::vector<std::pair<std::string, int64_t>> said;
  for (const Part& part : parts) {
    std::vector<std::string> own = part.notes;
    const iceberg::FieldIndex has(part.fields);
    std::vector<std::string> missing;
    for (const Field& field : fields) {
      if (has.Find(field.name) == nullptr) missing.push_back(ingest::Show(field.name));
    }
    // JSON leaves keys out at will.
    if (!missing.empty() && (!part.clean || part.clean->format() != ingest::Format::kJson)) {
      own.push_back(fmt::format("it lacks {}, so its rows have NULL there", Join(missing, ", ")));
    }
    for (const std::string& note : own) {
      const auto [found, is_new] = positions.emplace(note, said.size());
      if (is_new) said.emplace_back(part.name + ": " + note, -1);
      ++said[found->second].second;
    }
  }
  for (const auto& [note, others] : said) {
    notes.push_back(
        others == 0 ? note : fmt::format("{} (also in {})", note, Count(others, "other file")));
  }
}

// Refuses a file that has no column in common with the rest, since its first row probably isn't a
// header.
void RefuseStrangers(const ingest::DataFile& like, const std::vector<Part>& parts) {
  std::set<std::string> known;
  const auto learn = [&](const auto& columns) {
    for (const auto& column : columns) known.insert(FoldColumn(column.name));
  };
  learn(like.table_columns);
  learn(like.options.columns);
  std::vector<const Part*> strangers;
  for (const Part& part : parts) {
    if (!part.fields.empty()) strangers.push_back(&part);
  }
  if (strangers.empty()) return;
  std::string others = "the table";
  // With no table, the first file that has the commonest column stands in for it.
  if (like.table_columns.empty()) {
    std::map<std::string, int> counts;
    for (const Part* part : strangers) {
      for (const Field& field : part->fields) ++counts[FoldColumn(field.name)];
    }
    const Part* usual = std::ranges::max(strangers, {}, [&](const Part* part) {
      int most = 0;
      for (const Field& field : part->fields) most = std::max(most, counts[FoldColumn(field.name)]);
      return most;
    });
    learn(usual->fields);
    others = usual->name;
  }
  const auto joins = [&](const Part* part) {
    const bool shares = std::ranges::any_of(
        part->fields, [&](const Field& field) { return known.contains(FoldColumn(field.name)); });
    if (shares) learn(part->fields);
    return shares;
  };
  while (std::erase_if(strangers, joins) > 0) {
  }
  if (strangers.empty()) return;
  throw Error(ErrorKind::kInvalid, Location{strangers[0]->name},
              fmt::format("the file shares no column with {}; its first column is {}", others,
                          ingest::Show(strangers[0]->fields[0].name)),
              fmt::format("give it a header, or move it away; if it belongs here, give one of its "
                          "columns a type under `columns` in {}",
                          like.options_file));
}

void RefuseMixedMarks(const std::vector<Part>& parts) {
  if (std::ranges::none_of(parts, &Part::has_decimal_commas)) return;
  for (const Part& part : parts) {
    if (part.assumed_point) throw Error(*part.assumed_point);
  }
}

// Returns the part's columns that have a former name. Their ids are their positions.
std::vector<iceberg::ColumnRename> FindFormerlyNamed(std::vector<Field> fields,
                                                     const iceberg::RenamedColumns& renamed) {
  std::vector<iceberg::ColumnRename> found;
  // One rename may free the name for another.
  for (size_t round = 0; round < renamed.size(); ++round) {
    for (const auto& [name, former_names] : renamed) {
      for (const std::string& former : former_names) {
        const Field* field = iceberg::FindField(fields, former);
        if (field == nullptr || iceberg::FindField(fields, name) != nullptr) continue;
        const auto position = field - fields.data();
        if (std::ranges::count(found, position, &iceberg::ColumnRename::id) > 0) continue;
        found.push_back({position, field->name, name});
        fields[position].name = name;
      }
    }
  }
  return found;
}

// Reads the part, and gives its `fields` their present names. Its rows keep the file's names.
void ReadRenamed(const query::Context& context, Part& part, const ingest::DataFile& like,
                 const iceberg::RenamedColumns& renamed) {
  ingest::ReadPart(part, like, context.engine, context.cancel);
  const std::vector<iceberg::ColumnRename> renames = FindFormerlyNamed(part.fields, renamed);
  if (renames.empty()) return;
  // The columns must be read with the types that they have under their present names.
  ingest::DataFile as_before = like;
  const auto name_as_before = [&](auto& columns) {
    std::erase_if(columns, [&](const auto& column) {
      const auto is = [&](const std::string& name) {
        return FoldColumn(name) == FoldColumn(column.name);
      };
      return std::ranges::any_of(renames, is, &iceberg::ColumnRename::from) &&
             std::ranges::none_of(renames, is, &iceberg::ColumnRename::to);
    });
    for (auto& column : columns) {
      const auto rename = std::ranges::find(renames, FoldColumn(column.name),
                                            [](const auto& each) { return FoldColumn(each.to); });
      if (rename != renames.end()) column.name = rename->from;
    }
  };
  name_as_before(as_before.table_columns);
  name_as_before(as_before.options.columns);
  ingest::ReadPart(part, as_before, context.engine, context.cancel);
  std::set<std::string> valueless;
  for (const iceberg::ColumnRename& rename : FindFormerlyNamed(part.fields, renamed)) {
    part.fields[rename.id].name = rename.to;
    const std::string from = FoldColumn(rename.from);
    std::erase_if(part.valueless, [&](const std::string& path) {
      if (path != from && !path.starts_with(from + ".") && !path.starts_with(from + "[]"))
        return false;
      valueless.insert(FoldColumn(rename.to) + path.substr(from.size()));
      return true;
    });
  }
  part.valueless.merge(valueless);
}

// Each part gets a share of the threads by its size, so that one large file uses them all.
void ShareThreads(const query::Context& context, std::vector<Part>& parts) {
  std::vector<uintmax_t> sizes;
  uintmax_t total = 1;
  for (const Part& part : parts) total += sizes.emplace_back(fs::file_size(part.path));
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i].threads = (ThreadsOf(context) * sizes[i] / total) + 1;
}

// Returns the values that each part's folders give, under their columns' present names.
std::vector<std::vector<ingest::FolderValue>> ReadFolders(
    const std::vector<Part>& parts, const std::vector<Field>& fields,
    const iceberg::RenamedColumns& renamed,
    const std::function<bool(const std::string&)>& may_add) {
  std::map<std::string, bool> answers;
  const auto is_refused = [&](const ingest::FolderValue& folder) {
    const auto [answer, is_new] = answers.emplace(FoldColumn(folder.column), false);
    if (is_new && may_add && iceberg::FindField(fields, folder.column) == nullptr)
      answer->second = !may_add(folder.column);
    return answer->second;
  };
  std::vector<std::vector<ingest::FolderValue>> values;
  for (const Part& part : parts) {
    auto& folders = values.emplace_back(ingest::FolderValuesOf(part.name));
    std::vector<Field> named;
    for (const ingest::FolderValue& folder : folders) named.push_back({0, folder.column});
    for (const iceberg::ColumnRename& rename : FindFormerlyNamed(named, renamed))
      folders[rename.id].column = rename.to;
    std::erase_if(folders, is_refused);
  }
  return values;
}

// Rows that one SELECT gives.
struct Run {
  Part* first = nullptr;
  uintmax_t bytes = 0;
  std::string select;
};

// Text files with the same columns become one, which the engine reads far faster.
std::vector<Run> JoinAlike(std::vector<Part>& parts) {
  std::vector<Run> runs;
  std::map<std::string, size_t> open;
  for (Part& part : parts) {
    if (part.clean && part.clean->IsEmpty()) continue;
    const uintmax_t bytes = part.clean ? part.clean->Bytes() : fs::file_size(part.path);
    if (part.clean) {
      const auto [found, is_new] = open.emplace(part.clean->Shape(), runs.size());
      if (!is_new && runs[found->second].bytes + bytes <= kMaxBytes) {
        runs[found->second].first->clean->Absorb(std::move(*part.clean));
        runs[found->second].bytes += bytes;
        continue;
      }
      found->second = runs.size();
    }
    runs.push_back({&part, bytes});
  }
  return runs;
}

// The run's rows, with exactly these columns.
std::string SelectAs(const query::Context& context, const Part& part,
                     const std::vector<Field>& fields) {
  const query::BoundQuery rows =
      query::BindFiles(context, part.clean ? part.clean->Select() : part.select);
  std::map<std::string, size_t> positions;
  auto known = part.fields.begin();  // These have the names that the table knows, but lack `_file`.
  for (size_t at = 0; at < rows.columns.size(); ++at) {
    const std::string& name = rows.columns[at].name;
    positions.emplace(FoldColumn(name == ingest::kFileColumn ? name : (known++)->name), at);
  }
  std::vector<std::string> items;
  for (const Field& field : fields) {
    const auto found = positions.find(FoldColumn(field.name));
    const bool has = found != positions.end();
    const std::string value = engine::ExactCast(
        has ? engine::PositionalName(found->second) : "NULL",
        has ? rows.columns[found->second].type : engine::SqlType{"NULL"}, field.type, field.name);
    items.push_back(value + " AS " + engine::QuoteName(field.name));
  }
  return engine::SelectFrom(rows.sql, rows.columns.size(), Join(items, ", ")).text();
}

std::vector<iceberg::DataFile> Write(const query::Context& context,
                                     const std::vector<Field>& fields,
                                     const iceberg::PartitionSpec& spec, std::span<const Run> runs,
                                     const fs::path& folder) {
  std::vector<std::string> selects;
  for (const Run& run : runs) selects.push_back("(" + run.select + ")");
  fs::create_directory(folder);
  try {
    const query::BoundQuery rows = query::BindFiles(context, Join(selects, " UNION ALL "));
    return engine::WriteDataFiles(
        {rows.sql, rows.columns, fields,
         runs[0].bytes <= kMaxBytes ? engine::RowOrder::kAcrossFiles : engine::RowOrder::kAny,
         folder, spec},
        context.engine, context.cancel);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery && error.kind != ErrorKind::kStorage) throw;
    // Only a Parquet file can still be at fault. Written alone, it fails again, which identifies
    // it.
    if (runs.size() == 1 && !runs[0].first->clean) {
      const Part& part = *runs[0].first;
      throw Error(error.kind, Location{part.name}, error.message, error.hint);
    }
    for (size_t i = 0; runs.size() > 1 && i < runs.size(); ++i) {
      if (!runs[i].first->clean)
        Write(context, fields, spec, runs.subspan(i, 1), folder / std::to_string(i));
    }
    throw;
  }
}

}  // namespace

std::vector<Field> ReadBatch(const query::Context& context, ingest::DataFile like,
                             const iceberg::RenamedColumns& renamed, std::vector<Part>& parts,
                             std::vector<std::string>& notes,
                             const std::function<bool(const std::string&)>& may_add_folder) {
  ShareThreads(context, parts);
  const ProgressStep step("reading " + Count(std::ssize(parts), "file"), std::ssize(parts));
  ForEachInParallel(context, parts.size(), [&](size_t index) {
    ReadRenamed(context, parts[index], like, renamed);
    step.Advance(1);
  });
  RefuseStrangers(like, parts);
  // A declared type overrides even the table's.
  std::vector<Field> settled = like.table_columns;
  for (const auto& [name, type] : like.options.columns) {
    for (Field& field : settled) {
      if (FoldColumn(field.name) == FoldColumn(name)) field.type = ingest::ParseColumnType(type);
    }
  }
  like.table_columns = ingest::UniteColumns(std::move(settled), parts, notes);
  const iceberg::FieldIndex united(like.table_columns);
  ForEachInParallel(context, parts.size(), [&](size_t index) {
    Part& part = parts[index];
    if (ingest::FindMisfit(part, united, part.clean.has_value()) == nullptr) return;
    ReadRenamed(context, part, like, renamed);
    const Field* misfit = ingest::FindMisfit(part, united, false);
    if (misfit == nullptr) return;
    throw Error(ErrorKind::kInvalid, Location{part.name},
                fmt::format("column {} is {}, unlike in the table or the other files",
                            ingest::Show(misfit->name), misfit->type.ToString()),
                fmt::format("give it one type under `columns` in {}, such as {}", like.options_file,
                            united.Find(misfit->name)->type.ToString()));
  });
  RefuseMixedMarks(parts);
  ingest::AddFolderColumns(like, parts,
                           ReadFolders(parts, like.table_columns, renamed, may_add_folder));
  AddNotes(parts, like.table_columns, notes);
  return like.table_columns;
}

std::vector<iceberg::DataFile> WriteBatch(const query::Context& context,
                                          const std::vector<Field>& fields,
                                          const iceberg::PartitionSpec& spec,
                                          std::vector<Part>& parts, const fs::path& folder) {
  const ProgressStep step("storing the rows");
  std::vector<Run> runs = JoinAlike(parts);
  ForEachInParallel(context, runs.size(), [&](size_t index) {
    runs[index].select = SelectAs(context, *runs[index].first, fields);
  });
  std::vector<std::span<const Run>> groups;
  for (size_t begin = 0, end = 0; begin < runs.size(); begin = end) {
    uintmax_t bytes = runs[end++].bytes;
    while (end < runs.size() && end - begin < kMaxSelects && bytes + runs[end].bytes <= kMaxBytes) {
      bytes += runs[end++].bytes;
    }
    groups.push_back(std::span(runs).subspan(begin, end - begin));
  }
  std::vector<iceberg::DataFile> files;
  for (size_t i = 0; i < groups.size(); ++i) {
    std::ranges::move(Write(context, fields, spec, groups[i], folder / fmt::format("rows-{}", i)),
                      std::back_inserter(files));
  }
  return files;
}

}  // namespace lakana::sources
