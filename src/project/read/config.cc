#include "project/read/config.h"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/names.h"
#include "project/files/tree.h"
#include "project/read/job_config.h"

namespace lakana::project {
namespace {

YamlNode ParseConfig(std::string_view bytes) {
  CheckTextSize(kConfigFile, bytes.size());
  return ParseYaml({kConfigFile, DecodeSource(bytes, kConfigFile)});
}

class ConfigReader {
 public:
  ConfigReader(const Settings& settings, Findings& findings)
      : settings_(settings), findings_(findings) {}

  Config Read(const YamlNode& root, std::string_view environment) {
    Config config;
    const YamlNode* environments = nullptr;
    ForEach(root, [&](const YamlNode& entry) {
      if (entry.key == "repo") {
        config.repo = Trim(entry.Text());
        if (config.repo.empty()) throw entry.Problem("`repo` can't be empty");
      } else if (entry.key == "id") {
        config.id = Trim(entry.Text());
        if (config.id.empty()) throw entry.Problem("`id` can't be empty");
      } else if (entry.key == "search_path") {
        config.search_path =
            entry.kind == YamlNode::Kind::kScalar && entry.scalar.find(',') == kNoPosition
                ? std::vector{entry.scalar}
                : entry.TextList();
        CheckAt(entry,
                [&] { std::ranges::for_each(config.search_path, catalog::CheckNamespaceName); });
      } else if (entry.key == "environments") {
        environments = &entry;
      } else if (!ReadSection(entry, config)) {
        throw entry.UnknownKey({"repo", "id", "defaults", "namespaces", "requirements", "vars",
                                "search_path", "jobs", "environments"});
      }
    });
    if (environments == nullptr) return config;
    const Variables shared = config.variables;
    ForEachName(*environments, [&](const YamlNode& layer) {
      if (FoldName(layer.key) == FoldName(environment)) {
        ReadLayer(layer, config);
        return;
      }
      // Another environment may be on an instance with other maximums.
      constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
      Config other{.variables = shared};
      ConfigReader({.max_timeout = kAny, .max_retries = kAny}, findings_).ReadLayer(layer, other);
    });
    NoteExportScopes(*environments, environment, config.jobs);
    return config;
  }

 private:
  using Visit = std::function<void(const YamlNode&)>;

  void ForEach(const YamlNode& map, const Visit& visit) {
    findings_.Check([&] {
      for (const YamlNode& entry : map.Entries()) findings_.Check([&] { visit(entry); });
    });
  }

  // Visits a map whose keys match without regard to case, and refuses duplicates.
  void ForEachName(const YamlNode& map, const Visit& visit) {
    std::set<std::string> seen;
    ForEach(map, [&](const YamlNode& entry) {
      if (!seen.insert(FoldName(entry.key)).second) {
        throw entry.Problem(fmt::format("duplicate key `{}`", entry.key),
                            "these names match without regard to case");
      }
      visit(entry);
    });
  }

  void ReadLayer(const YamlNode& layer, Config& config) {
    ForEach(layer, [&](const YamlNode& entry) {
      if (!ReadSection(entry, config))
        throw entry.UnknownKey({"defaults", "namespaces", "requirements", "vars", "jobs"});
    });
  }

  // Merges the section over what `config` has. False if its key isn't a section's.
  bool ReadSection(const YamlNode& section, Config& config) {
    if (section.key == "defaults") {
      ReadDefaults(section, config.defaults);
    } else if (section.key == "namespaces") {
      ForEachName(section, [&](const YamlNode& entry) {
        Config::Namespace& target = config.namespaces[FoldName(entry.key)];
        target.place = entry;
        ReadDefaults(entry, target.defaults);
      });
    } else if (section.key == "requirements") {
      ForEach(section, [&](const YamlNode& entry) { ReadRequirement(entry, config); });
    } else if (section.key == "vars") {
      ForEachName(section, [&](const YamlNode& entry) { ReadVariable(entry, config.variables); });
    } else if (section.key == "jobs") {
      ForEach(section,
              [&](const YamlNode& entry) { ReadJob(entry, config.jobs[entry.key], findings_); });
    } else {
      return false;
    }
    return true;
  }

  void ReadDefaults(const YamlNode& map, Defaults& defaults) {
    ForEach(map,
            [&](const YamlNode& entry) { ReadDefault(entry, settings_, defaults, findings_); });
  }

  static void ReadRequirement(const YamlNode& entry, Config& config) {
    static const std::vector<std::string> kFields = {"description", "owner", "tags", "columns"};
    if (entry.key == "column_docs") {
      config.column_docs = entry.Boolean();
      return;
    }
    if (entry.key != "fields") throw entry.UnknownKey({"fields", "column_docs"});
    const std::vector<std::string> fields = entry.TextList();
    for (const YamlNode& field : entry.items) {
      if (std::ranges::count(kFields, field.scalar) > 0) continue;
      const std::string nearest = Suggest(field.scalar, kFields);
      throw field.Problem(fmt::format("`{}` is not a field that can be required", field.scalar),
                          nearest.empty() ? "the fields are " + Join(kFields, ", ") : nearest);
    }
    config.required_fields = fields;
  }

  const Settings& settings_;
  Findings& findings_;
};

}  // namespace

Defaults Config::DefaultsFor(std::string_view asset) const {
  Defaults merged;
  for (std::string name = catalog::ParentName(FoldName(asset)); !name.empty();
       name = catalog::ParentName(name)) {
    if (const auto found = namespaces.find(name); found != namespaces.end())
      merged.insert(found->second.defaults.begin(), found->second.defaults.end());
  }
  merged.insert(defaults.begin(), defaults.end());
  return merged;
}

std::string FindSection(std::string_view bytes, const std::vector<std::string>& names) {
  std::set<std::string> sections;
  Findings().Check([&] {
    const YamlNode root = ParseConfig(bytes);
    for (const YamlNode& entry : root.Entries()) {
      if (entry.key != "environments") continue;
      for (const YamlNode& layer : entry.Entries()) sections.insert(FoldName(layer.key));
    }
  });
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return sections.contains(FoldName(name)); });
  return found == names.end() ? "" : *found;
}

Config ReadConfig(std::string_view bytes, std::string_view environment, const Settings& settings,
                  Findings& findings) {
  Config config;
  findings.Check([&] {
    const YamlNode root = ParseConfig(bytes);
    config = ConfigReader(settings, findings).Read(root, environment);
  });
  return config;
}

}  // namespace lakana::project
