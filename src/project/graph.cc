#include "project/graph.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::project {
namespace {

class Linker {
 public:
  Linker(Manifest& manifest, const Tree& tree, const std::vector<catalog::Object>& existing)
      : manifest_(manifest), tree_(tree) {
    for (const Asset& asset : manifest.assets) names_.push_back(asset.name);
    for (const catalog::Object& object : existing) {
      existing_[FoldName(object.name)] = &object;
      names_.push_back(object.name);
    }
  }

  void Link(Asset& asset) {
    if (!asset.problems.empty() && asset.kind != AssetKind::kSeed) FindMentions(asset);
    CheckArtifacts(asset);
    std::set<std::string> parents;
    for (const Input& input : asset.inputs) {
      const Asset* producer = manifest_.Find(input.name);
      const auto object = existing_.find(FoldName(input.name));
      if (producer == &asset) {
        CheckSelfReading(asset, input, object != existing_.end() && !object->second->IsView());
      } else if (producer != nullptr) {
        parents.insert(producer->name);
      } else if (object != existing_.end()) {
        std::set<std::string> seen;
        AddBeneath(*object->second, asset, parents, seen);
      } else {
        asset.problems.emplace_back(
            ErrorKind::kNotFound, Place(asset, input),
            fmt::format("`{}` is neither built by this project nor a table that you can read",
                        input.name),
            HintForMissing(input.name));
      }
    }
    asset.parents.assign(parents.begin(), parents.end());
  }

  // `cycle` lists assets, each of which reads the next, and the last the first.
  void ReportCycle(std::vector<size_t> cycle) {
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
    std::vector<std::string> names;
    names.reserve(cycle.size() + 1);
    for (const size_t index : cycle) names.push_back(manifest_.assets[index].name);
    names.push_back(names.front());
    const Asset& first = manifest_.assets[cycle.front()];
    const auto input = std::ranges::find(first.inputs, FoldName(names[1]),
                                         [](auto& in) { return FoldName(in.name); });
    const Error error(
        ErrorKind::kInvalid,
        input != first.inputs.end() ? Place(first, *input) : Location{first.path, first.line},
        "a cycle, in which each reads the next: " + Join(names, " -> "),
        "remove one of these references");
    for (const size_t index : cycle) manifest_.assets[index].problems.push_back(error);
  }

 private:
  std::string HintForMissing(const std::string& name) const {
    // Many a `.gitignore` lists `*.csv`.
    for (const auto& [folder, ending] : {std::pair("assets/", ".sql"),
                                         {"assets/", ".py"},
                                         {"seeds/", ".csv"},
                                         {"seeds/", ".parquet"},
                                         {"sources/", ".yaml"}}) {
      const std::string path = folder + ReplaceAll(name, ".", "/") + ending;
      std::error_code ignored;
      if (!tree_.files.contains(path) &&
          is_regular_file(symlink_status(tree_.root / path, ignored))) {
        return fmt::format("a `.gitignore` or `.lakanaignore` excludes {}", path);
      }
    }
    const std::string nearest = Suggest(name, names_);
    return nearest.empty()
               ? "add an asset or a seed of that name, or make the table with `lakana load`"
               : nearest;
  }

  Location Place(const Asset& asset, const Input& input) const {
    const std::string bytes = tree_.Read(asset.path);
    const bool readable = asset.kind == AssetKind::kSql || !FindInvalidUtf8(bytes);
    return Location::Line(asset.path, readable ? DecodeSource(bytes, asset.path) : "", input.line,
                          input.column);
  }

  void CheckArtifacts(Asset& asset) const {
    const auto held = existing_.find(FoldName(asset.name));
    if (asset.problems.empty() && held != existing_.end() &&
        held->second->IsArtifact() != asset.is_artifact) {
      asset.problems.push_back(catalog::NameHeld(*held->second));
      asset.problems.back().location = {asset.path, asset.line};
    }
    for (const Input& input : asset.inputs) {
      const Asset* producer = manifest_.Find(input.name);
      const auto object = existing_.find(FoldName(input.name));
      const bool artifact = producer != nullptr
                                ? producer->is_artifact
                                : object != existing_.end() && object->second->IsArtifact();
      if (artifact && producer == &asset) {
        asset.problems.emplace_back(ErrorKind::kInvalid, Place(asset, input),
                                    "an artifact can't read itself", "remove this input");
      } else if (artifact && asset.kind == AssetKind::kSql) {
        asset.problems.emplace_back(
            ErrorKind::kInvalid, Place(asset, input),
            fmt::format("`{}` is an artifact, which SQL can't read", input.name),
            "let a Python asset make a table from it");
      }
    }
  }

  void FindMentions(Asset& asset) const {
    const std::string text = " " + FoldName(ReplaceAll(tree_.Read(asset.path), "\"", "")) + " ";
    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    for (const Asset& other : manifest_.assets) {
      const std::string name = FoldName(other.name);
      for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
        if (in_word(text[at - 1]) || in_word(text[at + name.size()])) continue;
        asset.mentions.push_back(other.name);
        break;
      }
    }
  }

  // A Python asset that reads itself too early fails when it runs.
  void CheckSelfReading(Asset& asset, const Input& input, bool table_exists) const {
    const bool view = asset.materialization == Materialization::kView;
    if (asset.kind == AssetKind::kPython || (table_exists && !view)) return;
    asset.problems.emplace_back(ErrorKind::kInvalid, Place(asset, input),
                                fmt::format("a cycle: {0} -> {0}", asset.name),
                                view ? "a view can't read itself"
                                     : "an asset may read its own table only once that exists: "
                                       "first run a version that doesn't");
  }

  void AddBeneath(const catalog::Object& view, const Asset& reader, std::set<std::string>& parents,
                  std::set<std::string>& seen) const {
    for (const std::string& name : view.view_inputs) {
      const auto object = existing_.find(FoldName(name));
      if (const Asset* producer = manifest_.Find(name)) {
        if (producer != &reader) parents.insert(producer->name);
      } else if (object != existing_.end() && seen.insert(object->first).second) {
        AddBeneath(*object->second, reader, parents, seen);
      }
    }
  }

  Manifest& manifest_;
  const Tree& tree_;
  std::map<std::string, const catalog::Object*> existing_;
  std::vector<std::string> names_;
};

// A depth-first walk with a stack of its own, since a chain may be thousands long.
std::vector<std::vector<size_t>> FindCycles(const Edges& parents) {
  enum class Mark : uint8_t { kNew, kOnPath, kDone };
  std::vector<Mark> marks(parents.size(), Mark::kNew);
  std::vector<size_t> next_edge(parents.size());
  std::vector<bool> reported(parents.size());
  std::vector<std::vector<size_t>> cycles;
  for (size_t root = 0; root < parents.size(); ++root) {
    for (std::vector<size_t> path = {root}; !path.empty();) {
      const size_t node = path.back();
      marks[node] = Mark::kOnPath;
      if (next_edge[node] == parents[node].size()) {
        marks[node] = Mark::kDone;
        path.pop_back();
        continue;
      }
      const size_t parent = parents[node][next_edge[node]++];
      if (marks[parent] == Mark::kNew) path.push_back(parent);
      // A cycle that ends in an asset of an earlier one is broken along with that.
      if (marks[parent] != Mark::kOnPath || reported[node]) continue;
      for (const size_t member : cycles.emplace_back(std::ranges::find(path, parent), path.end())) {
        reported[member] = true;
      }
    }
  }
  return cycles;
}

}  // namespace

Edges ParentsOf(const Manifest& manifest) {
  Edges parents(manifest.assets.size());
  for (size_t i = 0; i < parents.size(); ++i) {
    for (const std::string& name : manifest.assets[i].parents) {
      if (const auto index = manifest.IndexOf(name)) parents[i].push_back(*index);
    }
  }
  return parents;
}

Edges Reversed(const Edges& edges) {
  Edges reversed(edges.size());
  for (size_t from = 0; from < edges.size(); ++from) {
    for (const size_t to : edges[from]) reversed[to].push_back(from);
  }
  return reversed;
}

void LinkAssets(Manifest& manifest, const Tree& tree,
                const std::vector<catalog::Object>& existing) {
  Linker linker(manifest, tree, existing);
  for (Asset& asset : manifest.assets) linker.Link(asset);
  for (const std::vector<size_t>& cycle : FindCycles(ParentsOf(manifest))) {
    linker.ReportCycle(cycle);
    for (const size_t index : cycle) manifest.assets[index].parents.clear();
  }
}

}  // namespace lakana::project
