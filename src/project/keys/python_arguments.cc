#include "project/keys/python_arguments.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "project/keys/key.h"

namespace lakana::project {
namespace {

using python::Literal;
using python::Word;

class ArgumentReader {
 public:
  ArgumentReader(const python::Declaration& declaration, std::shared_ptr<const YamlSource> source,
                 Findings& findings)
      : declaration_(declaration), source_(std::move(source)), findings_(findings) {}

  YamlNode Read() {
    YamlNode said{.kind = YamlNode::Kind::kMap, .line = declaration_.line, .source = source_};
    std::vector<Word> inputs;
    // After a refusal that may have been meant as `inputs`, a mismatch would only be noise.
    bool knows_inputs = declaration_.parameters.has_value();
    for (const Literal& argument : declaration_.arguments) {
      const std::string& name = argument.key.text;
      const AssetKey* key = FindAssetKey(name, kInPython);
      if (key == nullptr) ReportUnknown(argument.key);
      if (key == nullptr || argument.type == 0 ||
          !findings_.Check([&] { CheckType(argument, *key); })) {
        knows_inputs = knows_inputs && name != "inputs" && Suggest(name, {"inputs"}).empty();
        continue;
      }
      said.items.push_back(AsEntry(argument, *key));
      if (name != "inputs") continue;
      // Errors about an input point at its own line.
      std::vector<YamlNode>& items = said.items.back().items;
      for (const Literal& input : argument.items) {
        inputs.push_back(input.key);
        std::ranges::find(items, input.key.text, &YamlNode::key)->line = input.key.line;
      }
    }
    if (knows_inputs) MatchInputs(inputs, *declaration_.parameters);
    return said;
  }

 private:
  Error ProblemAt(const Word& word, std::string message, std::string hint = {}) const {
    return YamlNode{.line = word.line, .column = word.column, .source = source_}.Problem(
        std::move(message), std::move(hint));
  }

  void ReportUnknown(const Word& name) {
    const std::vector<std::string> known = AssetKeyNames(kInPython);
    const std::string nearest = Suggest(name.text, known);
    findings_.errors.push_back(
        ProblemAt(name, fmt::format("`@asset` has no argument `{}`", name.text),
                  nearest.empty() ? "it takes " + Join(known, ", ") : nearest));
  }

  void CheckType(const Literal& literal, const AssetKey& key, size_t depth = 0) const {
    const python::LiteralTypes allowed = key.python.allowed.at(std::min<size_t>(depth, 2));
    if ((literal.type & allowed) == 0)
      throw ProblemAt(literal.value, fmt::format("`{}` must be {}", key.name, key.python.expected));
    if (literal.type == py::kInt && (allowed & py::kFloat) == 0 &&
        !ParseInteger(literal.value.text))
      throw ProblemAt(literal.value, fmt::format("`{}` is too large", key.name));
    for (const Literal& item : literal.items) CheckType(item, key, depth + 1);
  }

  // Every node has the line of its argument. A dict's entries are sorted by key, except that
  // columns keep their order.
  static YamlNode AsYaml(const Literal& literal, const YamlNode& place) {
    using enum YamlNode::Kind;
    YamlNode node = place;
    node.kind = literal.type == py::kNone                      ? kNull
                : literal.type == py::kDict                    ? kMap
                : (literal.type & (py::kList | py::kSet)) != 0 ? kList
                                                               : kScalar;
    node.scalar = literal.value.text;
    node.quoted = node.kind == kScalar;
    for (const Literal& item : literal.items) {
      node.items.push_back(AsYaml(item, {.key = node.kind == kMap ? item.key.text : place.key,
                                         .line = place.line,
                                         .source = place.source}));
    }
    if (node.kind == kMap && node.key != "columns")
      std::ranges::sort(node.items, {}, &YamlNode::key);
    return node;
  }

  YamlNode AsEntry(const Literal& argument, const AssetKey& key) const {
    const YamlNode place{.key = argument.key.text, .line = argument.key.line, .source = source_};
    // A string that stands for a list of one is a single item, even if it has a comma.
    if (argument.type == py::kStr && (key.python.allowed[0] & py::kList) != 0)
      return AsYaml({.type = py::kList, .items = {argument}}, place);
    YamlNode entry = AsYaml(argument, place);
    entry.quoted = argument.type == py::kStr;
    return entry;
  }

  void MatchInputs(const std::vector<Word>& inputs, const std::vector<Word>& parameters) {
    const auto has = [](const std::vector<Word>& words, const Word& word) {
      return std::ranges::count(words, word.text, &Word::text) > 0;
    };
    std::vector<std::string> unfed;
    for (const Word& parameter : parameters) {
      if (has(inputs, parameter)) continue;
      unfed.push_back(parameter.text);
      findings_.errors.push_back(ProblemAt(
          parameter, fmt::format("parameter `{}` isn't a key of `inputs`", parameter.text),
          fmt::format(R"(add `"{}": "namespace.name"` to `inputs`, or remove the parameter)",
                      parameter.text)));
    }
    for (const Word& input : inputs) {
      if (has(parameters, input)) continue;
      const std::string nearest = Suggest(input.text, unfed);
      findings_.errors.push_back(
          ProblemAt(input,
                    fmt::format("`inputs` has the key `{}`, but `{}` has no such parameter",
                                input.text, declaration_.function),
                    nearest.empty() ? "add it, or remove the input" : nearest));
    }
  }

  const python::Declaration& declaration_;
  const std::shared_ptr<const YamlSource> source_;
  Findings& findings_;
};

}  // namespace

YamlNode ArgumentsAsYaml(const python::Declaration& declaration,
                         const std::shared_ptr<const YamlSource>& source, Findings& findings) {
  return ArgumentReader(declaration, source, findings).Read();
}

}  // namespace lakana::project
