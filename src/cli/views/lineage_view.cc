#include "cli/views/lineage_view.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::cli {
namespace {

using Branch = std::pair<size_t, std::string>;  // A node, and the role of the edge to it.

std::string Label(const api::LineageNode& node) {
  std::string label = node.name;
  if (node.column && *node.column) label += "." + **node.column;
  if (node.fields && !node.fields->empty()) label += "." + Join(*node.fields, ".");
  return label;
}

class Tree {
 public:
  Tree(const api::Lineage& lineage, bool downstream, bool with_filters)
      : nodes_(lineage.nodes), branches_(nodes_.size()) {
    std::map<std::string, size_t> positions;
    for (size_t i = 0; i < nodes_.size(); ++i) positions[nodes_[i].id] = i;
    for (const api::LineageEdge& edge : lineage.edges) {
      if (!with_filters && edge.role == "filter") continue;
      const size_t from = positions.at(edge.from);
      const size_t to = positions.at(edge.to);
      branches_[downstream ? from : to].emplace_back(downstream ? to : from,
                                                     edge.role.value_or(""));
    }
    if (nodes_[0].column) return;  // A column's edges are already ordered by role.
    for (auto& branches : branches_) std::ranges::sort(branches);
  }

  std::string DrawAll() {
    std::string out;
    for (size_t next = 0; next < roots_.size(); ++next) {
      if (next > 0) out += "\n";
      drawn_.erase(roots_[next]);
      Draw(roots_[next], "", "", 0, out);
    }
    return out;
  }

 private:
  void Draw(size_t index, const std::string& role, const std::string& indent, int depth,
            std::string& out) {
    // A new tree starts at this depth. Otherwise a long chain's indentation would grow
    // quadratically.
    constexpr int kDeepest = 25;
    const api::LineageNode& node = nodes_[index];
    const std::vector<Branch>& branches = branches_[index];
    const bool repeated = !drawn_.insert(index).second && !branches.empty();
    std::vector<std::string> notes;
    if (!role.empty()) notes.push_back(role == "table" ? "no column known" : role);
    if (node.kind != "table") notes.push_back(node.kind);
    if (node.dropped) notes.emplace_back("dropped");
    if (repeated) notes.emplace_back("see above");
    const bool put_off = !repeated && !branches.empty() && depth == kDeepest;
    if (put_off) {
      notes.emplace_back("continued below");
      roots_.push_back(index);
    }
    out += EscapeControls(Label(node));
    out += notes.empty() ? "\n" : fmt::format(" ({})\n", Join(notes, ", "));
    if (repeated || put_off) return;
    for (const Branch& branch : branches) {
      const bool last = &branch == &branches.back();
      out += indent + (last ? "└── " : "├── ");
      Draw(branch.first, branch.second, indent + (last ? "    " : "│   "), depth + 1, out);
    }
  }

  const std::vector<api::LineageNode>& nodes_;
  std::vector<std::vector<Branch>> branches_;
  std::set<size_t> drawn_;
  std::vector<size_t> roots_ = {0};
};

}  // namespace

std::string RenderLineage(const api::Lineage& lineage, bool downstream, bool with_filters) {
  std::string out = Tree(lineage, downstream, with_filters).DrawAll();
  const auto only_filters = [](const api::LineageNode& node) { return node.role == "filter"; };
  if (const int64_t filters = std::ranges::count_if(lineage.nodes, only_filters);
      filters > 0 && !with_filters)
    out += fmt::format("and {} through filters, joins or groups; `--filters` shows them\n",
                       Count(filters, "more column"));
  if (lineage.hidden_nodes > 0)
    out +=
        fmt::format("and {} hidden, which you may not read\n", WithThousands(lineage.hidden_nodes));
  if (lineage.truncated) out += "and more, beyond this --depth\n";
  return out;
}

}  // namespace lakana::cli
