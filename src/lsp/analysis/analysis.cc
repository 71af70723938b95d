#include "lsp/analysis/analysis.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "project/layout.h"
#include "project/read/front_matter.h"

namespace lakana::lsp {
namespace {

bool HoldsSql(const std::string& path) {
  return AsciiLower(path).ends_with(".sql") && project::IsDefinitionFile(path);
}

// Front-matter that isn't closed yet takes the rest of the file.
project::FrontMatter FindAnyFrontMatter(const std::string& text) {
  project::Findings ignored;
  project::FrontMatter block;
  for (const char* ending : {"", " */"}) {
    if (ignored.Check([&] { block = project::FindFrontMatter("", text + ending, ignored); })) break;
  }
  return {std::min(block.yaml_begin, text.size()), std::min(block.yaml_end, text.size()),
          std::min(block.sql_begin, text.size())};
}

std::string TableOfFile(const std::string& path) {
  if (!project::IsDefinitionFile(path) || path.starts_with("macros/")) return "";
  const size_t begin = path.find('/');
  const size_t end = path.rfind(path.starts_with("checks/") ? '/' : '.');
  return begin < end ? ReplaceAll(path.substr(begin + 1, end - begin - 1), "/", ".") : "";
}

// Returns the CTEs outside `tokens` that they read, directly or not.
std::set<size_t> CtesReadBy(const Outline& outline, TokenRange tokens) {
  std::set<size_t> found;
  for (std::vector<TokenRange> open = {tokens}; !open.empty();) {
    const TokenRange range = open.back();
    open.pop_back();
    for (const Relation& relation : outline.relations) {
      if (!relation.cte || !range.Has(relation.tokens.first)) continue;
      const TokenRange cte = outline.ctes[*relation.cte].tokens;
      if (!range.Has(cte.first) && found.insert(*relation.cte).second) open.push_back(cte);
    }
  }
  return found;
}

}  // namespace

Analysis::Analysis(OpenProject& project, Encoding encoding)
    : project_(project),
      context_(project.catalog().context()),
      schemas_(project.compiler().schemas()),
      encoding_(encoding),
      definitions_(manifest().Definitions()),
      search_(manifest(), project.candidate().existing) {}

const SourceFile& Analysis::File(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  EditorText text(project_.TextOf(path), encoding_);
  // The compiler refuses a longer file.
  const bool is_sql = HoldsSql(path) && text.text().size() <= project::kMaxTextBytes;
  const std::string table = TableOfFile(path);
  project::FrontMatter block;
  std::optional<Span> keys;
  if (is_sql && !table.empty()) block = FindAnyFrontMatter(text.text());
  if (block.sql_begin > 0) {  // A key may be typed anywhere after the marker and one space.
    const size_t marker_end = text.text().find_last_not_of(" \t", block.yaml_begin - 1) + 1;
    keys = {std::min(marker_end + 1, block.yaml_begin), block.yaml_end};
  }
  if (!table.empty() && (path.ends_with(".yaml") || path.ends_with(".yml")))
    keys = {0, text.text().size()};
  Outline outline(is_sql ? text.text() : "", block.sql_begin);
  SourceFile file{path, std::move(text), keys, std::move(outline),
                  FindTable(table).value_or(table)};
  return files_.emplace(path, std::move(file)).first->second;
}

std::vector<const SourceFile*> Analysis::SqlFiles() {
  std::vector<const SourceFile*> files;
  for (const auto& [path, hash] : manifest().files) {
    if (HoldsSql(path)) files.push_back(&File(path));
  }
  return files;
}

std::vector<std::string> Analysis::TableNames() const {
  std::map<std::string, std::string> by_key;
  const auto add = [&](const std::string& name) { by_key.emplace(FoldName(name), name); };
  for (const project::Asset& asset : manifest().assets) {
    if (!asset.Is<project::Artifact>()) add(asset.name);
  }
  for (const auto& [key, table] : manifest().external_tables) add(table.name);
  for (const catalog::Object& object : project_.candidate().existing) {
    if (!object.IsArtifact()) add(object.name);
  }
  std::ranges::for_each(project_.catalog().NamesOnServer(), add);
  std::vector<std::string> names;
  names.reserve(by_key.size());
  for (auto& [key, name] : by_key) names.push_back(std::move(name));
  return names;
}

std::optional<std::string> Analysis::FindTable(const std::string& name) const {
  if (const project::Asset* asset = manifest().Find(name)) return asset->name;
  const auto external = manifest().external_tables.find(FoldName(name));
  if (external != manifest().external_tables.end()) return external->second.name;
  const catalog::Object* object = Existing(name);
  return object != nullptr ? std::optional(object->name) : std::nullopt;
}

void Analysis::ResolveTables(const SourceFile& file, engine::ParsedQuery& query) const {
  using enum project::TableSearch::Own;
  search_.Resolve(file.table, query, file.IsCheck() ? kFirst : kLast);
}

std::optional<std::string> Analysis::TableOf(const SourceFile& file,
                                             const Relation& relation) const {
  if (relation.cte || relation.name.first == relation.name.end) return std::nullopt;
  engine::ParsedQuery query;
  query.tables.emplace_back().name = Join(file.outline.PartsOf(relation.name), ".");
  if (!project::Findings().Check([&] { ResolveTables(file, query); })) return std::nullopt;
  return FindTable(query.tables.front().name);
}

std::string Analysis::PathOf(const std::string& table) const {
  if (const project::Asset* asset = manifest().Find(table)) return asset->path;
  const auto external = manifest().external_tables.find(FoldName(table));
  return external != manifest().external_tables.end() ? external->second.path : "";
}

const catalog::Object* Analysis::Existing(const std::string& table) const {
  return schemas_.Existing(table);
}

const catalog::Descriptions& Analysis::DescriptionsOf(const std::string& table) {
  if (const project::Asset* asset = manifest().Find(table)) return asset->descriptions;
  const auto [entry, is_new] = descriptions_.try_emplace(table);
  if (const catalog::Object* object = Existing(table); is_new && object != nullptr) {
    entry->second = context_.database.Read([&](db::Transaction& tx) {
      return catalog::GetDescriptions(tx, context_.environment, *object);
    });
  }
  return entry->second;
}

// Where a union passes on several columns, those that have a description must agree.
std::string Analysis::InheritedDescription(const Sources& sources) {
  constexpr size_t kMostColumns = 100;  // Each costs a trace, and a hover must be quick.
  std::set<std::string> found;
  std::set<TableColumn> seen;
  std::vector<TableColumn> open = sources.is_copy ? sources.columns : std::vector<TableColumn>();
  while (!open.empty() && seen.size() < kMostColumns) {
    const TableColumn column = std::move(open.back());
    open.pop_back();
    if (!seen.insert(column).second) continue;
    const auto& texts = DescriptionsOf(column.table).columns;
    const auto own = texts.find(FoldColumn(column.column));
    if (own != texts.end() && !own->second.empty()) {
      found.insert(own->second);
    } else if (const Sources above = SourcesOf(column); above.is_copy) {
      open.insert(open.end(), above.columns.begin(), above.columns.end());
    }
  }
  return found.size() == 1 ? *found.begin() : "";
}

const Columns& Analysis::ColumnsOf(const std::string& table) {
  const auto [entry, is_new] = columns_.try_emplace(table);
  if (!is_new) return entry->second;
  if (auto columns = schemas_.ColumnsOf(table)) {
    entry->second = std::move(*columns);
  } else if (const project::Asset* asset = manifest().Find(table)) {
    entry->second = project_.compiler().LastInferred(*asset).result;
  }
  return entry->second;
}

const Columns& Analysis::ColumnsOf(const SourceFile& file, const Relation& relation) {
  const bool renames_columns = file.outline.sql.Is(relation.tokens.end - 1, ")");
  const std::optional<std::string> table = TableOf(file, relation);
  return table && !renames_columns ? ColumnsOf(*table) : Bind(file, relation).columns;
}

const Columns& Analysis::ColumnsOf(const SourceFile& file, const Block& block) {
  return Bind(file, block.tokens, file.outline.TextOf(block.tokens)).columns;
}

const Columns& Analysis::ColumnsOf(const SourceFile& file, const Cte& cte) {
  const Outline& outline = file.outline;
  return Bind(file, cte.tokens,
              fmt::format("WITH {}{} FROM {}", cte.is_recursive ? "RECURSIVE " : "",
                          outline.TextOf(cte.tokens), outline.sql.Text(cte.tokens.first)))
      .columns;
}

Sources Analysis::SourcesOf(const TableColumn& column) {
  const project::Asset* asset = manifest().Find(column.table);
  if (asset == nullptr) return {};
  if (asset->IsDuckDbSql()) {
    const SourceFile& file = File(asset->path);
    const TokenRange all{0, file.outline.sql.tokens.size()};
    return Trace(Bind(file, all, file.outline.TextOf(all)), column.column);
  }
  Sources sources;
  const auto* python = asset->As<project::PythonAsset>();
  if (python == nullptr || !python->column_lineage.contains(FoldColumn(column.column))) return {};
  for (const std::string& source : python->column_lineage.at(FoldColumn(column.column))) {
    if (const auto parts = asset->FindInputColumn(source))
      sources.columns.push_back({FindTable(parts->first).value_or(parts->first), parts->second});
  }
  return sources;
}

Sources Analysis::SourcesOf(const SourceFile& file, const Relation& relation,
                            const std::string& column) {
  const bool renames_columns = file.outline.sql.Is(relation.tokens.end - 1, ")");
  const std::optional<std::string> table = TableOf(file, relation);
  if (!table || renames_columns) return Trace(Bind(file, relation), column);
  const engine::Column* found = FindColumn(ColumnsOf(*table), column);
  Sources sources{.is_copy = true};
  if (found != nullptr) sources.columns.push_back({*table, found->name});
  return sources;
}

Sources Analysis::SourcesOf(const SourceFile& file, const Block& block, const std::string& column) {
  return Trace(Bind(file, block.tokens, file.outline.TextOf(block.tokens)), column);
}

Analysis::Probe& Analysis::Bind(const SourceFile& file, const Relation& relation) {
  const Outline& outline = file.outline;
  Probe& alone = Bind(file, relation.tokens, "FROM " + outline.TextOf(relation.tokens));
  if (alone.query || !relation.alias) return alone;
  // It may refer to the relations before it, as `unnest(o.items)` does.
  std::vector<std::string> entries;
  TokenRange tokens = relation.tokens;
  for (const size_t index : outline.blocks[relation.block].relations) {
    const TokenRange other = outline.relations[index].tokens;
    if (other.first > relation.tokens.first) break;
    entries.push_back(outline.TextOf(other));
    tokens.first = std::min(tokens.first, other.first);
  }
  return Bind(
      file, tokens,
      fmt::format("SELECT {}.* FROM {}", outline.sql.Text(*relation.alias), Join(entries, ", ")));
}

Analysis::Probe& Analysis::Bind(const SourceFile& file, TokenRange tokens,
                                const std::string& select) {
  const Outline& outline = file.outline;
  // Each CTE gets a WITH clause of its own, since an inner one may hide an outer one's name.
  const std::set<size_t> ctes = CtesReadBy(outline, tokens);
  std::string sql;
  for (const size_t index : ctes) {
    const Cte& cte = outline.ctes[index];
    sql += fmt::format("WITH {}{} FROM (", cte.is_recursive ? "RECURSIVE " : "",
                       outline.TextOf(cte.tokens));
  }
  sql += select + std::string(ctes.size(), ')');
  const auto [entry, is_new] = probes_.try_emplace(std::pair(&file, sql));
  Probe& probe = entry->second;
  if (!is_new) return probe;
  try {
    auto query = engine::ParseQuery(sql, context_.engine, context_.cancel, definitions_);
    ResolveTables(file, query);
    if (auto columns = schemas_.Check(query).columns) {
      probe.columns = std::move(*columns);
      probe.query = std::move(query);
    }
  } catch (const Error& error) {
    context_.cancel.Check();
    LogDebug(error.message);
  }
  return probe;
}

Sources Analysis::Trace(Probe& probe, const std::string& column) {
  try {
    if (probe.query && !std::exchange(probe.is_traced, true))
      probe.flow = lineage::TraceFlow(context_, schemas_, *probe.query);
  } catch (const Error& error) {
    context_.cancel.Check();
    LogDebug(error.message);
  }
  const engine::Column* found = FindColumn(probe.columns, column);
  if (!probe.flow || found == nullptr) return {};
  const engine::ColumnFlow& flow = probe.flow->columns.at(found - probe.columns.data());
  Sources sources{.is_copy = flow.unchanged};
  for (const engine::Origin& origin : flow.values) {
    if (origin.path.size() != 1) sources.is_copy = false;
    if (origin.path.empty()) continue;
    const std::string& input = probe.flow->inputs.at(origin.input);
    TableColumn source{FindTable(input).value_or(input), origin.path.front()};
    if (std::ranges::count(sources.columns, source) == 0) sources.columns.push_back(source);
  }
  return sources;
}

}  // namespace lakana::lsp
