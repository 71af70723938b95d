#include "lineage/column_tracer.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "catalog/former_names.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/substitution.h"
#include "lineage/query_flow.h"
#include "records/code_store.h"

namespace lakana::lineage {
namespace {

using catalog::Object;

std::vector<Object> AllObjects(const query::Context& context) {
  return context.database.Read(
      [&](db::Transaction& tx) { return catalog::ListObjects(tx, context.environment); });
}

size_t NumberOf(const Object* input, Trace& trace) {
  const size_t number = std::ranges::find(trace.inputs, input) - trace.inputs.begin();
  if (number == trace.inputs.size()) trace.inputs.push_back(input);
  return number;
}

// The inputs' columns, with folded names, that `column` passes on unchanged.
std::vector<std::pair<const Object*, std::string>> CopiedColumns(const Trace& trace,
                                                                 const std::string& column) {
  std::vector<std::pair<const Object*, std::string>> copied;
  const engine::ColumnFlow* flow = trace.Find(column);
  if (flow == nullptr || !flow->unchanged) return copied;
  for (const engine::Origin& origin : flow->values) {
    if (origin.path.size() == 1)
      copied.emplace_back(trace.inputs[origin.input], FoldColumn(origin.path.front()));
  }
  return copied;
}

// A history's times come from its `changed_at`, or from no column. Its key decides whose they are.
Trace WithAddedColumns(Trace trace, const project::Asset& asset) {
  const auto* history = asset.As<project::History>();
  if (history == nullptr || trace.columns.empty()) return trace;
  engine::ColumnFlow times{.unchanged = false};
  if (const engine::ColumnFlow* source = trace.Find(history->changed_at))
    times.values = source->values;
  for (const std::string& name : history->unique_key) {
    const engine::ColumnFlow* key = trace.Find(name);
    if (key == nullptr) continue;
    times.filters.insert(key->values.begin(), key->values.end());
    times.filters.insert(key->filters.begin(), key->filters.end());
  }
  for (const std::string& name : asset.AddedColumns()) {
    times.name = name;
    if (trace.Find(name) == nullptr) trace.columns.push_back(times);
  }
  return trace;
}

// A depth-first walk with an explicit stack, since a chain may be thousands long. `enter` returns a
// node's inputs, or nothing if the node is settled or was entered before. `leave` is called on a
// node after its inputs.
template <typename Node, typename Enter, typename Leave>
void VisitInputsFirst(const Node& root, const Enter& enter, const Leave& leave) {
  struct Open {
    Node node;
    std::vector<Node> inputs;
    size_t next = 0;
  };
  std::vector<Open> path;
  const auto visit = [&](Node node) {
    if (auto inputs = enter(node)) path.push_back({std::move(node), std::move(*inputs)});
  };
  for (visit(root); !path.empty();) {
    Open& open = path.back();
    if (open.next < open.inputs.size()) {
      visit(open.inputs[open.next++]);
    } else {
      leave(open.node, open.inputs);
      path.pop_back();
    }
  }
}

}  // namespace

const engine::ColumnFlow* Trace::Find(const std::string& column) const {
  const auto found = std::ranges::find(
      columns, FoldColumn(column), [](const engine::ColumnFlow& f) { return FoldColumn(f.name); });
  return found == columns.end() ? nullptr : &*found;
}

ColumnTracer::ColumnTracer(const query::Context& context)
    : context_(context),
      objects_(AllObjects(context)),
      schemas_(context, objects_),
      manifests_(context.store) {
  for (const Object& object : objects_) by_id_[object.id] = &object;
}

const Object* ColumnTracer::FindById(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

bool ColumnTracer::MayRead(const Object& object) { return FactsOf(object).readable; }

ColumnTracer::Facts& ColumnTracer::FactsOf(const Object& object) {
  const auto entry = facts_.try_emplace(object.id);
  Facts& facts = entry.first->second;
  if (!entry.second) return facts;
  context_.database.Read([&](db::Transaction& tx) {
    facts.readable = context_.Guard(tx).MayOnObject(access::Right::kReadTable, object.name);
    if (!facts.readable) return;
    facts.build = records::FindLastBuild(tx, object);
    facts.descriptions = catalog::GetDescriptions(tx, context_.environment, object).columns;
  });
  return facts;
}

const Trace& ColumnTracer::Of(const Object& object) {
  std::optional<Trace>& trace = FactsOf(object).trace;
  try {
    if (!trace) trace = TraceObject(object);
  } catch (const Error& error) {  // Usually the SQL no longer binds against its inputs.
    if (error.kind == ErrorKind::kCancelled) throw;
    LogDebug("can't trace the columns of " + object.name);
    trace.emplace();
  }
  return *trace;
}

Trace ColumnTracer::TraceObject(const Object& object) {
  if (object.IsView()) {
    if (!MayReadBeneath(object)) return {};
    return TraceQuery(engine::ParseView(object.view_sql, context_.engine, context_.cancel),
                      nullptr);
  }
  const std::optional<records::LastBuild>& build = FactsOf(object).build;
  if (!build || build->inputs.empty()) return {};
  const project::Manifest* manifest = manifests_.Find(build->manifest_hash);
  const project::Asset* asset = manifest != nullptr ? manifest->Find(build->asset) : nullptr;
  if (asset == nullptr) return {};
  if (!asset->IsDuckDbSql()) return WithAddedColumns(Declared(object, *asset, *build), *asset);

  project::Manifest values{.variables = manifest->variables, .macros = manifest->macros};
  project::OverrideVariables(build->overrides, values.variables);
  const std::string text =
      DecodeSource(records::LoadCode(context_.store, manifest->files.at(asset->path)), asset->path);
  const engine::ParsedQuery query =
      engine::ParseQuery(asset->QueryIn(text), context_.engine, context_.cancel,
                         values.Definitions(asset->whole_names));
  return WithAddedColumns(TraceQuery(query, &*build), *asset);
}

// A table that was made again under the same name isn't the one that a build read.
const Object* ColumnTracer::Input(const std::string& name, const records::LastBuild* build) const {
  const Object* input = schemas_.Existing(name);
  if (build == nullptr || (input != nullptr && build->inputs.contains(input->id))) return input;
  return context_.database.Read([&](db::Transaction& tx) -> const Object* {
    for (const auto& [id, version] : build->inputs) {
      const Object* read = FindById(id);
      if (read != nullptr && catalog::HadName(tx, context_.environment, read->name, name))
        return read;
    }
    return nullptr;
  });
}

Trace ColumnTracer::TraceQuery(const engine::ParsedQuery& query, const records::LastBuild* build) {
  for (const engine::TableReference& table : query.tables) {
    if (Input(table.name, build) == nullptr) return {};
  }
  auto flow = TraceFlow(context_, schemas_, query, [&](const engine::TableReference& table) {
    return Input(table.name, build)->name;
  });
  if (!flow) return {};
  Trace trace{.columns = std::move(flow->columns)};
  for (const std::string& name : flow->inputs) trace.inputs.push_back(schemas_.Existing(name));
  // A column whose generated name quotes a stand-in table has a different name in a real run.
  trace.complete = std::erase_if(trace.columns, [](const engine::ColumnFlow& column) {
                     return engine::QuotesStandIn(column.name);
                   }) == 0;
  return trace;
}

Trace ColumnTracer::Declared(const Object& table, const project::Asset& asset,
                             const records::LastBuild& build) const {
  const auto* python = asset.As<project::PythonAsset>();
  if (python == nullptr || python->column_lineage.empty()) return {};
  Trace trace{.complete = true};
  for (const project::Input& named : asset.inputs) {
    if (const Object* input = Input(named.name, &build)) NumberOf(input, trace);
  }
  const iceberg::TableMetadata metadata = catalog::LoadMetadata(context_.store, table);
  for (const iceberg::Field& field : metadata.CurrentSchema().fields) {
    const auto declared = python->column_lineage.find(FoldColumn(field.name));
    if (declared == python->column_lineage.end()) {
      if (std::ranges::count(asset.AddedColumns(), field.name) == 0) trace.complete = false;
      continue;
    }
    engine::ColumnFlow flow{.name = field.name, .unchanged = false};
    for (const std::string& source : declared->second) {
      const auto parts = asset.FindInputColumn(source);
      const Object* input = parts ? Input(parts->first, &build) : nullptr;
      if (input == nullptr) return {};
      engine::Origin origin{NumberOf(input, trace)};
      origin.path.push_back(parts->second);
      flow.values.insert(std::move(origin));
    }
    trace.columns.push_back(std::move(flow));
  }
  return trace;
}

// A view's columns come from its inputs, so tracing them requires the same rights as querying it.
bool ColumnTracer::MayReadBeneath(const Object& view) {
  std::optional<bool>& known = FactsOf(view).readable_beneath;
  if (known) return *known;
  known = false;
  known = std::ranges::all_of(view.view_inputs, [&](const std::string& name) {
    const Object* input = schemas_.Existing(name);
    return input != nullptr && MayRead(*input) && MayReadBeneath(*input);
  });
  return *known;
}

std::vector<const Object*> ColumnTracer::ReadableInputs(const Object& object) {
  std::vector<const Object*> inputs;
  inputs.reserve(object.view_inputs.size());
  for (const std::string& name : object.view_inputs) inputs.push_back(schemas_.Existing(name));
  if (const std::optional<records::LastBuild>& build = FactsOf(object).build) {
    for (const auto& [id, version] : build->inputs) inputs.push_back(FindById(id));
  }
  std::erase_if(inputs, [&](const Object* input) { return input == nullptr || !MayRead(*input); });
  return inputs;
}

// Whether any readable upstream table has column descriptions. If none has, there is nothing to
// inherit and the engine needn't start.
bool ColumnTracer::DescribedAbove(const Object& object) {
  VisitInputsFirst(
      &object,
      [&](const Object* table) -> std::optional<std::vector<const Object*>> {
        Facts& facts = FactsOf(*table);
        if (facts.described_above) return std::nullopt;
        std::vector<const Object*> inputs = ReadableInputs(*table);
        facts.described_above = std::ranges::any_of(
            inputs, [&](const Object* input) { return !FactsOf(*input).descriptions.empty(); });
        if (*facts.described_above) return std::nullopt;
        return inputs;
      },
      [&](const Object* table, const std::vector<const Object*>& inputs) {
        FactsOf(*table).described_above = std::ranges::any_of(
            inputs, [&](const Object* input) { return FactsOf(*input).described_above == true; });
      });
  return FactsOf(object).described_above == true;
}

// Where a union passes on several columns, those that have a description must agree.
std::string ColumnTracer::Description(const Object& object, const std::string& column) {
  using Place = std::pair<const Object*, std::string>;  // The column's name is folded.
  const Place root(&object, FoldColumn(column));
  const auto text = [&](const Place& place) -> std::string& {
    return FactsOf(*place.first).inherited[place.second];
  };
  VisitInputsFirst(
      root,
      [&](const Place& place) -> std::optional<std::vector<Place>> {
        const auto& [table, key] = place;
        Facts& facts = FactsOf(*table);
        const auto own = facts.descriptions.find(key);
        const bool has_own = own != facts.descriptions.end();
        const bool is_new = facts.inherited.try_emplace(key, has_own ? own->second : "").second;
        if (!is_new || has_own || !facts.readable || !DescribedAbove(*table)) return std::nullopt;
        return CopiedColumns(Of(*table), key);
      },
      [&](const Place& place, const std::vector<Place>& origins) {
        std::set<std::string> descriptions;
        for (const Place& origin : origins) descriptions.insert(text(origin));
        descriptions.erase("");
        if (descriptions.size() == 1) text(place) = *descriptions.begin();
      });
  return text(root);
}

void ColumnTracer::InheritDescriptions(const std::string& name,
                                       catalog::Descriptions& descriptions) {
  const Object* object = schemas_.Existing(name);
  if (object == nullptr || !MayRead(*object) || !DescribedAbove(*object)) return;
  for (const engine::ColumnFlow& flow : Of(*object).columns) {
    if (std::string text = Description(*object, flow.name); !text.empty())
      descriptions.columns.try_emplace(FoldColumn(flow.name), std::move(text));
  }
}

}  // namespace lakana::lineage
