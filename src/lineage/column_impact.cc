#include "lineage/column_impact.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "lineage/column_tracer.h"

namespace lakana::lineage {
namespace {

using catalog::Object;
using project::Asset;
using Columns = std::vector<std::pair<std::string, std::string>>;  // Names and types.

std::string TypeIn(const Columns& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, FoldColumn(name),
                                       [](const auto& column) { return FoldColumn(column.first); });
  return found == columns.end() ? "" : found->second;
}

class ImpactFinder {
 public:
  ImpactFinder(const query::Context& context, const deploy::Candidate& candidate)
      : context_(context), candidate_(candidate), manifest_(candidate.compilation.manifest) {
    for (const Object& object : candidate.existing) existing_[FoldName(object.name)] = &object;
    for (const project::TypeFinding& finding : candidate.compilation.types.findings) {
      if (finding.weight != project::TypeFinding::Weight::kAdvice)
        failing_.insert(FoldName(finding.asset));
    }
  }

  ColumnImpact Run(const std::vector<bool>& stale) {
    for (size_t i = 0; i < stale.size(); ++i) {
      if (stale[i]) CompareColumns(manifest_.assets[i]);
    }
    if (lost_.empty()) return impact_;
    const auto readers = Readers();
    ColumnTracer tracer(context_);
    std::vector<std::string> open;
    for (const auto& [table, columns] : lost_) open.push_back(table);
    for (size_t next = 0; next < open.size(); ++next) {
      const auto [first, last] = readers.equal_range(open[next]);
      for (auto reader = first; reader != last; ++reader) {
        if (Spread(tracer, reader->second)) open.push_back(reader->second);
      }
    }
    return impact_;
  }

 private:
  // Returns the object's current columns, or none if they can't be determined.
  Columns PresentColumns(const Object& object) const {
    Columns columns;
    if (object.IsView()) {
      const Asset* deployed = candidate_.deployed.Find(object.PublishedName());
      return deployed != nullptr ? deployed->inferred.columns : columns;
    }
    try {
      const iceberg::TableMetadata metadata = catalog::LoadMetadata(context_.store, object);
      for (const iceberg::Field& field :
           iceberg::WithRenames(metadata.CurrentSchema().fields, object.renames.columns))
        columns.emplace_back(field.name, field.type.ToString());
    } catch (const Error& error) {
      LogDebug(error.message);
    }
    return columns;
  }

  void CompareColumns(const Asset& asset) {
    const std::string key = FoldName(asset.name);
    const Columns& after = asset.inferred.columns;
    if (after.empty() || !existing_.contains(key)) return;
    const Columns before = PresentColumns(*existing_.at(key));
    if (before.empty()) return;
    for (const iceberg::ColumnRename& rename : existing_.at(key)->renames.columns) {
      if (TypeIn(after, rename.from).empty()) lost_[key][FoldColumn(rename.from)] = true;
    }
    for (const auto& [name, type] : before) {
      const std::string new_type = TypeIn(after, name);
      if (new_type == type) continue;
      impact_.changes.push_back({asset.name, name, type, new_type});
      lost_[key][FoldColumn(name)] = new_type.empty();
    }
    for (const auto& [name, type] : after) {
      if (TypeIn(before, name).empty()) impact_.changes.push_back({asset.name, name, "", type});
    }
  }

  // Maps each input to those of its readers that aren't known to bind, including hand-made views.
  std::multimap<std::string, std::string> Readers() const {
    std::multimap<std::string, std::string> readers;
    for (const auto& [key, object] : existing_) {
      const Asset* asset = manifest_.Find(key);
      if (asset == nullptr) {
        for (const std::string& input : object->view_inputs) readers.emplace(FoldName(input), key);
      } else if (!asset->IsDuckDbSql() || asset->inferred.columns.empty() ||
                 failing_.contains(key)) {
        for (const project::Input& input : asset->inputs)
          readers.emplace(FoldName(input.name), key);
      }
    }
    return readers;
  }

  // Returns a lost column that `flow` needs, or "". A changed type counts only if the reader
  // `fails` its type check.
  std::string FindNeed(const Trace& trace, const engine::ColumnFlow& flow, bool fails) const {
    for (const auto* origins : {&flow.values, &flow.filters}) {
      for (const engine::Origin& origin : *origins) {
        const std::string& table = trace.inputs.at(origin.input)->name;
        const auto columns = lost_.find(FoldName(table));
        if (columns == lost_.end() || origin.path.empty()) continue;
        const auto column = columns->second.find(FoldColumn(origin.path.front()));
        if (column != columns->second.end() && (column->second || fails))
          return table + "." + origin.path.front();
      }
    }
    return "";
  }

  // Returns whether more of the reader's columns turned out broken.
  bool Spread(ColumnTracer& tracer, const std::string& reader) {
    const Object* object = tracer.FindById(existing_.at(reader)->id);
    if (object == nullptr) return false;
    const Trace& trace = tracer.Of(*object);
    const size_t known = impact_.broken.size();
    for (const engine::ColumnFlow& flow : trace.columns) {
      const std::string need = FindNeed(trace, flow, failing_.contains(reader));
      if (!need.empty() && lost_[reader].emplace(FoldColumn(flow.name), true).second)
        impact_.broken.push_back({object->name, flow.name, need});
    }
    return impact_.broken.size() > known;
  }

  const query::Context& context_;
  const deploy::Candidate& candidate_;
  const project::Manifest& manifest_;
  // The keys of these three are folded names.
  std::map<std::string, const Object*> existing_;
  std::set<std::string> failing_;
  // By table and column: true if the column is removed or broken, false if only its type changes.
  std::map<std::string, std::map<std::string, bool>> lost_;
  ColumnImpact impact_;
};

}  // namespace

ColumnImpact FindColumnImpact(const query::Context& context, const deploy::Candidate& candidate,
                              const std::vector<bool>& stale) {
  return ImpactFinder(context, candidate).Run(stale);
}

}  // namespace lakana::lineage
