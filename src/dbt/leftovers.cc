// Reports the parts of a dbt project that become no file.
#include <fmt/format.h>

#include "base/text.h"
#include "dbt/conversion.h"

namespace lakana::dbt {
namespace {

void ReportEntries(const Manifest& manifest, Report& report) {
  const auto left_out = [&](const Json& entry, std::string_view why) {
    return fmt::format("The {} `{}` is left out{}.",
                       ReplaceAll(TextAt(entry, "resource_type"), "_", " "), TextAt(entry, "name"),
                       why);
  };
  for (const auto& [id, entry] : At(manifest.json(), "nodes").items()) {
    if (manifest.Find(id) != nullptr) continue;
    if (At(entry, "resource_type") == "operation") {
      report.NeedsPerson(manifest.FileOf(entry),
                         fmt::format("The hook `{}` is left out. SQL here only reads. A job can "
                                     "export and notify.",
                                     TextAt(entry, "name")));
    } else {
      report.Changed(manifest.FileOf(entry), left_out(entry, ""));
    }
  }
  for (const Json& versions : At(manifest.json(), "disabled")) {
    for (const Json& entry : versions)
      report.Changed(manifest.FileOf(entry), left_out(entry, ", since it is disabled"));
  }
  for (const char* section : {"exposures", "metrics", "semantic_models", "saved_queries"}) {
    for (const Json& entry : At(manifest.json(), section))
      report.Changed(manifest.FileOf(entry), left_out(entry, ""));
  }
  for (const Json& entry : At(manifest.json(), "functions"))
    report.NeedsPerson(manifest.FileOf(entry), left_out(entry, ". Define it under `macros/`"));
  if (!At(manifest.json(), "selectors").empty())
    report.Changed("selectors.yml", "The selectors are left out. A job has a selection.");
}

// A check and a case have no labels, so nothing can select them by one.
void ReportLabelsOfTests(const Manifest& manifest, Report& report) {
  for (const char* section : {"nodes", "unit_tests"}) {
    for (const Json& entry : At(manifest.json(), section)) {
      if (!TextAt(entry, "resource_type").ends_with("test")) continue;
      for (const char* label : {"tags", "meta"}) {
        if (At(entry, label).empty() && At(At(entry, "config"), label).empty()) continue;
        report.Changed(manifest.FileOf(entry),
                       fmt::format("The setting `{}` of the test `{}` is left out.", label,
                                   TextAt(entry, "name")));
      }
    }
  }
}

// A macro with the name of one of dbt's changes how dbt writes tables, which no SQL shows.
void ReportOverrides(const Manifest& manifest, Report& report) {
  std::set<std::string> built_in;
  for (const Json& macro : At(manifest.json(), "macros")) {
    if (manifest.IsBuiltIn(TextAt(macro, "package_name"))) built_in.insert(TextAt(macro, "name"));
  }
  for (const Json& macro : At(manifest.json(), "macros")) {
    const std::string name = TextAt(macro, "name");
    const bool writes = name.starts_with("materialization_") || name == "is_incremental" ||
                        name.find("snapshot") != kNoPosition || name.ends_with("_sql") ||
                        name.find("create_") != kNoPosition || name.ends_with("csv_rows");
    if (!writes || !built_in.contains(name) || manifest.IsBuiltIn(TextAt(macro, "package_name")))
      continue;
    report.NeedsPerson(manifest.FileOf(macro),
                       fmt::format("`{}` replaces dbt's own macro, but the import follows dbt's. "
                                   "Check the tables that it wrote.",
                                   name));
  }
}

// The manifest has a YAML file's values only as dbt rendered them.
void ReportJinjaInYaml(const Conversion& conversion, const std::string& file) {
  const fs::path path = conversion.manifest.folder() / file;
  if (!fs::is_regular_file(path)) return;
  const std::string text = ReadFile(path);
  FrozenInputs frozen;
  conversion.macros.Scan(SplitTemplate(text), frozen);
  // A test's arguments may call these without braces.
  for (const char* call : {" var(", "\"var(", "env_var("}) {
    for (size_t at = text.find(call); at != kNoPosition; at = text.find(call, at + 1)) {
      const size_t begin = at + (call[0] == 'e' ? 0 : 1);
      conversion.macros.Scan(SplitWords(text.substr(begin, text.find(')', at) - begin)), frozen);
    }
  }
  frozen.AddTo(conversion.report, file);
}

void ReportFiles(const Conversion& conversion) {
  const Manifest& manifest = conversion.manifest;
  std::set<std::string> known;
  std::set<std::string> yaml_files = {"dbt_project.yml"};
  std::set<fs::path> folders;
  const auto note = [&](const Json& entry) {
    const std::string file = manifest.FileOf(entry);
    known.insert(file);
    if (file.ends_with(".yml") || file.ends_with(".yaml")) yaml_files.insert(file);
    const std::string patch = TextAt(entry, "patch_path");
    if (const size_t mark = patch.find("://"); mark != kNoPosition) {
      yaml_files.insert(manifest.FileOf({{"package_name", patch.substr(0, mark)},
                                         {"original_file_path", patch.substr(mark + 3)}}));
    }
    const fs::path top = file.empty() ? fs::path() : *fs::path(file).begin();
    if (At(entry, "resource_type") == "model" && top != "dbt_packages" && top != file &&
        top != "..")
      folders.insert(top);
  };
  for (const char* section : {"nodes", "sources", "macros", "functions"}) {
    for (const Json& entry : At(manifest.json(), section)) {
      if (!manifest.IsBuiltIn(TextAt(entry, "package_name"))) note(entry);
    }
  }
  for (const Json& versions : At(manifest.json(), "disabled")) {
    for (const Json& entry : versions) note(entry);
  }
  for (const std::string& file : yaml_files) ReportJinjaInYaml(conversion, file);
  // The manifest holds no copy of these files, so only their times show that they have changed.
  std::set<std::string> settings = yaml_files;
  for (const Json& macro : At(manifest.json(), "macros")) settings.insert(manifest.FileOf(macro));
  for (const std::string& file : settings) {
    std::error_code missing;
    if (fs::last_write_time(manifest.folder() / file, missing) > manifest.written_at() && !missing)
      conversion.report.NeedsPerson(
          file,
          "This file is newer than the manifest. If it has changed, compile and import again.");
  }
  for (const fs::path& folder : folders) {
    std::error_code missing;
    for (const auto& entry :
         fs::recursive_directory_iterator(manifest.folder() / folder, missing)) {
      const std::string file = entry.path().lexically_relative(manifest.folder());
      if ((!file.ends_with(".sql") && !file.ends_with(".py")) || known.contains(file) ||
          file.find("/.") != kNoPosition)
        continue;
      conversion.report.NeedsPerson(
          file, "This file is left out, since the manifest lacks it. If it is new, compile again.");
    }
  }
}

}  // namespace

void ReportLeftovers(Conversion& conversion) {
  const Manifest& manifest = conversion.manifest;
  ReportEntries(manifest, conversion.report);
  ReportLabelsOfTests(manifest, conversion.report);
  ReportOverrides(manifest, conversion.report);
  ReportFiles(conversion);
  if (manifest.Adapter() == "duckdb") return;
  conversion.report.NeedsPerson(
      "dbt_project.yml",
      fmt::format("The SQL was written for {}, and now runs in DuckDB. Even where it is valid, "
                  "division, dates and the order of NULLs may differ.",
                  manifest.Adapter()));
}

}  // namespace lakana::dbt
