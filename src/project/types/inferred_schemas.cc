#include "project/types/inferred_schemas.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/substitution.h"
#include "platform/parallel.h"
#include "project/types/inference_key.h"
#include "query/bind.h"
#include "query/file_column.h"
#include "query/table_resolver.h"
#include "query/time_travel.h"

namespace lakana::project {

struct InferredSchemas::Entry {
  Knowledge knowledge;
  std::string select;                          // For a table, this SELECT stands in for it.
  std::function<engine::ParsedQuery()> parse;  // For a view, this parses its query.
  bool is_source = false;
  const catalog::Object* stored_view = nullptr;
  std::mutex mutex;
  std::optional<engine::ParsedQuery> query;  // Set once, under the mutex.
};

// A view is written out as it is in a run, since a list of columns would lose types such as JSON.
class InferredSchemas::Resolver {
 public:
  explicit Resolver(InferredSchemas& schemas, engine::FileInStar file = engine::FileInStar::kHidden)
      : schemas_(schemas), file_(file) {}

  Knowledge Of(const std::vector<std::string>& names, size_t depth = 0) {
    Knowledge all{.key = kInputsKeyStart};
    for (const std::string& name : names) {
      Knowledge one = OfOne(name, depth);
      if (one.key.empty()) return one;
      all.key += one.key;
      all.changing = all.changing || one.changing;
      if (all.trusted.empty()) all.trusted = one.trusted;
      if (!one.doubt.empty() && (all.doubt.empty() || all.lasting)) {
        all.doubt = one.doubt;
        all.lasting = one.lasting;
      }
    }
    return all;
  }

  engine::SplicedSql Splice(const engine::ParsedQuery& query, size_t depth = 0) {
    const auto resolve = [&](const engine::TableReference& table) {
      if (depth > query::kMaxViewDepth)
        throw Error(ErrorKind::kTooLarge, "its views are too large to write out");
      reads_past_ = reads_past_ || table.at.has_value();
      engine::SplicedSql select(table.at ? schemas_.SelectPast(query, table)
                                         : Select(table.name, depth));
      return query::ResolvedTable{std::move(select), schemas_.IsSource(table.name)};
    };
    return query::SpliceTables(schemas_.context_, query, resolve, file_);
  }

  const std::string& Select(const std::string& name, size_t depth) {
    std::string& select = selects_[FoldName(name)];
    if (!select.empty()) return select;
    const auto entry = schemas_.Find(name);
    if (!entry->parse)
      return select = traced_ ? engine::TracedInput(entry->select, (*traced_)++) : entry->select;
    {
      const std::scoped_lock lock(entry->mutex);
      if (!entry->query) entry->query = entry->parse();
    }
    return select = Splice(*entry->query, depth + 1).text();
  }

  refresh::Capability CapabilityOf(const engine::ParsedQuery& query,
                                   refresh::LineFinder find_line) {
    traced_ = 0;
    engine::SplicedSql sql = Splice(query);
    return refresh::Analysis(schemas_.context_,
                             {std::move(sql), *traced_, query.ordered, reads_past_},
                             std::move(find_line))
        .Capabilities();
  }

 private:
  Knowledge OfOne(const std::string& name, size_t depth) {
    const auto entry = schemas_.Find(name);
    if (entry->stored_view == nullptr) return entry->knowledge;
    const auto [known, added] =
        views_.try_emplace(entry.get(), Knowledge{.doubt = "its views nest too deep"});
    if (!added || depth > query::kMaxViewDepth) return known->second;
    Knowledge view = Of(entry->stored_view->view_inputs, depth + 1);
    if (!view.key.empty()) view.key = Sha256(view.key + entry->stored_view->view_sql);
    return known->second = view;
  }

  InferredSchemas& schemas_;
  engine::FileInStar file_;
  std::map<const Entry*, Knowledge> views_;
  std::map<std::string, std::string> selects_;
  std::optional<size_t> traced_;  // If set, tables become traced inputs, and this counts them.
  bool reads_past_ = false;
};

InferredSchemas::InferredSchemas(const query::Context& context,
                                 const std::vector<catalog::Object>& existing)
    : context_(context) {
  for (const catalog::Object& object : existing) existing_[FoldName(object.name)] = &object;
}

Verdict InferredSchemas::Check(const engine::ParsedQuery& query, engine::FileInStar file) {
  std::vector<std::string> names;
  names.reserve(query.tables.size());
  for (const engine::TableReference& table : query.tables) names.push_back(table.name);
  Resolver resolver(*this, file);
  const Knowledge inputs = resolver.Of(names);
  Verdict verdict{.doubt = inputs.doubt};
  if (inputs.key.empty()) return verdict;
  try {
    verdict.sql = resolver.Splice(query);
    verdict.columns = verdict.sql.Describe(context_.engine, context_.cancel);
  } catch (Error& error) {
    if (error.kind == ErrorKind::kCancelled) throw;
    if (error.kind != ErrorKind::kQuery || verdict.sql.text().empty()) {
      verdict.doubt = error.message;
      return verdict;
    }
    if (inputs.doubt.empty() && !inputs.trusted.empty() && !engine::MissesFileColumn(error)) {
      error.hint += fmt::format("{}if `{}` {}", error.hint.empty() ? "" : "; ", inputs.trusted,
                                Existing(inputs.trusted) == nullptr
                                    ? "has more columns than it declares, give them a type there"
                                    : "would now give other columns, run it first with --select");
    }
    verdict.error = std::move(error);
  }
  return verdict;
}

refresh::Capability InferredSchemas::CapabilityOf(const engine::ParsedQuery& query,
                                                  refresh::LineFinder find_line) {
  return Resolver(*this).CapabilityOf(query, std::move(find_line));
}

Knowledge InferredSchemas::Of(const std::vector<std::string>& names) {
  return Resolver(*this).Of(names);
}

std::optional<std::vector<engine::Column>> InferredSchemas::ColumnsOf(const std::string& name) {
  const engine::ParsedQuery whole{.text = "FROM t", .tables = {engine::TableReference{name, 5, 6}}};
  return Check(whole, engine::FileInStar::kIncluded).columns;
}

std::string InferredSchemas::Select(const std::string& name) {
  return Resolver(*this).Select(name, 0);
}

bool InferredSchemas::IsSource(const std::string& name) { return Find(name)->is_source; }

std::string InferredSchemas::SelectPast(const engine::ParsedQuery& query,
                                        const engine::TableReference& table) const {
  const catalog::Object* object = Existing(table.name);
  if (object == nullptr)
    throw Error(ErrorKind::kNotFound, fmt::format("`{}` has no snapshot yet", table.name));
  const query::Moment moment = query::MomentOf(context_, query, table.at.value());
  return engine::StandIn(query::MetadataAt(context_, *object, moment).CurrentSchema().fields);
}

const catalog::Object* InferredSchemas::Existing(const std::string& name) const {
  const auto found = existing_.find(FoldName(name));
  return found == existing_.end() ? nullptr : found->second;
}

iceberg::TableColumns InferredSchemas::ColumnsOf(const catalog::Object& object) const {
  const auto found = read_ahead_.find(&object);
  if (found != read_ahead_.end() && found->second) return *found->second;
  return catalog::LoadColumns(context_.store, object);
}

void InferredSchemas::ReadAhead(const Manifest& manifest) {
  std::vector<const catalog::Object*> tables;
  for (const Asset& asset : manifest.assets) {
    const catalog::Object* object = Existing(asset.name);
    if (object != nullptr && !object->IsArtifact() && read_ahead_.try_emplace(object).second)
      tables.push_back(object);
  }
  ParallelFor(tables.size(), UsableCores(), [&](size_t i) {
    context_.cancel.Check();
    try {
      read_ahead_.at(tables[i]) = catalog::LoadColumns(context_.store, *tables[i]);
    } catch (const Error& error) {
      LogDebug(error.message);  // Whoever asks for the columns gets the error.
    }
  });
}

void InferredSchemas::RenameColumns(const std::string& name,
                                    const std::vector<iceberg::ColumnRename>& renames) {
  if (renames.empty()) return;
  const catalog::Object* table = Existing(name);
  iceberg::TableColumns columns = ColumnsOf(*table);
  columns.fields = iceberg::WithRenames(std::move(columns.fields), renames);
  read_ahead_[table] = std::move(columns);
}

void InferredSchemas::SetUnknown(const std::string& name, Knowledge knowledge) {
  const auto entry = std::make_shared<Entry>();
  entry->knowledge = std::move(knowledge);
  entry->knowledge.key.clear();
  Set(name, entry);
}

void InferredSchemas::SetTable(const std::string& name, const std::vector<iceberg::Field>& fields,
                               Knowledge knowledge) {
  const auto entry = std::make_shared<Entry>();
  entry->knowledge = std::move(knowledge);
  Describe(name, fields, *entry);
  Set(name, entry);
}

void InferredSchemas::SetView(const std::string& name, std::function<engine::ParsedQuery()> parse,
                              Knowledge knowledge) {
  const auto entry = std::make_shared<Entry>();
  entry->parse = std::move(parse);
  entry->knowledge = std::move(knowledge);
  Set(name, entry);
}

void InferredSchemas::Describe(const std::string& name, const std::vector<iceberg::Field>& fields,
                               Entry& entry) const {
  const catalog::Object* object = query::HasFileColumn(fields) ? Existing(name) : nullptr;
  entry.is_source = entry.knowledge.is_source ||
                    (object != nullptr && query::IsSourceTable(context_.store, *object));
  entry.select = engine::StandIn(fields);
  entry.knowledge.key = KeyOfTable(fields) + (entry.is_source ? " of a source" : "");
}

void InferredSchemas::Set(const std::string& name, std::shared_ptr<Entry> entry) {
  std::string key = FoldName(name);
  const std::scoped_lock lock(mutex_);
  entries_[std::move(key)] = std::move(entry);
}

std::shared_ptr<InferredSchemas::Entry> InferredSchemas::Find(const std::string& name) {
  const std::string key = FoldName(name);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  }
  const auto entry = std::make_shared<Entry>();
  const catalog::Object* object = Existing(name);
  if (object == nullptr) {
    entry->knowledge.doubt = "a view reads a table that is missing, or that you can't read";
  } else if (object->IsArtifact()) {
    entry->knowledge.doubt = fmt::format("`{}` is an artifact", object->name);
  } else if (object->IsView()) {
    entry->stored_view = object;
    entry->parse = [this, object] {
      return engine::ParseView(object->view_sql, context_.engine, context_.cancel);
    };
  } else {
    try {
      Describe(name, ColumnsOf(*object).fields, *entry);
    } catch (const Error& error) {
      entry->knowledge.doubt = fmt::format("`{}` can't be read: {}", object->name, error.message);
    }
  }
  const std::scoped_lock lock(mutex_);
  return entries_.try_emplace(key, entry).first->second;
}

}  // namespace lakana::project
