#include "project/read/job_config.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "project/manifest/schedule.h"
#include "secrets/vault.h"
#include "storage/export_target.h"

namespace lakana::project {
namespace {

// Runs a check whose errors have no location, and gives them that of `node`. A `--flag` in a
// message is rewritten as a key.
void CheckJobAt(const YamlNode& node, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    throw node.Problem(ReplaceAll(error.message, "`--", "`"), error.hint);
  }
}

class JobReader {
 public:
  JobReader(Job& job, Findings& findings) : job_(job), findings_(findings) {}

  void Read(const YamlNode& entry) {
    static const std::map<std::string, bool Job::*> kFlags = {{"upstream", &Job::upstream},
                                                              {"downstream", &Job::downstream},
                                                              {"stale", &Job::stale},
                                                              {"atomic", &Job::atomic},
                                                              {"full_refresh", &Job::full_refresh}};
    if (const auto flag = kFlags.find(entry.key); flag != kFlags.end()) {
      job_.*flag->second = entry.Boolean();
    } else if (entry.key == "description") {
      job_.description = Trim(entry.Text());
    } else if (entry.key == "select") {
      job_.select = ReadPatterns(entry);
    } else if (entry.key == "exclude") {
      job_.exclude = ReadPatterns(entry);
    } else if (entry.key == "schedule") {
      ReadSchedule(entry);
    } else if (entry.key == "notify") {
      ReadNotify(entry);
    } else if (entry.key == "export") {
      ReadExport(entry);
    } else if (entry.key == "cron" || entry.key == "timezone") {
      throw entry.Problem(fmt::format("unknown key `{}`", entry.key), "it goes under `schedule`");
    } else {
      throw entry.UnknownKey({"description", "select", "exclude", "upstream", "downstream", "stale",
                              "atomic", "full_refresh", "schedule", "notify", "export"});
    }
  }

 private:
  using Visit = std::function<void(const YamlNode&)>;

  // Reads a section whose first key is required. An empty section is turned off.
  void ReadSection(const YamlNode& section, const std::vector<std::string>& keys,
                   std::string_view example, const Visit& visit) {
    if (section.kind == YamlNode::Kind::kNull) return;
    const auto is_unknown = [&](const YamlNode& entry) {
      return std::ranges::count(keys, entry.key) == 0;
    };
    if (section.kind != YamlNode::Kind::kMap ||
        (std::ranges::count(section.items, keys.front(), &YamlNode::key) == 0 &&
         std::ranges::none_of(section.items, is_unknown))) {
      throw section.Problem(fmt::format("`{}` needs the key `{}`", section.key, keys.front()),
                            fmt::format("as in `{}: {}`", section.key, example));
    }
    for (const YamlNode& entry : section.items) {
      findings_.Check([&] {
        if (is_unknown(entry)) throw entry.UnknownKey(keys);
        visit(entry);
      });
    }
  }

  std::vector<std::string> ReadPatterns(const YamlNode& list) {
    std::vector<std::string> patterns = list.TextList();
    if (patterns.empty() && list.key == "select")
      throw list.Problem("`select` is empty", "leave it out, or write `[\"*\"]`, for every asset");
    for (const YamlNode& item : list.items) job_.places[item.scalar] = item.Where();
    return patterns;
  }

  static std::string ReadCron(const YamlNode& entry) {
    const std::string text(Trim(entry.Text()));
    try {
      ParseCron(text);
      return text;
    } catch (const Error& error) {
      const bool is_cut = !entry.quoted && entry.Where().source.find('{') != std::string::npos &&
                          entry.Where().source.find(text + ",") != std::string::npos &&
                          std::ranges::count(text, ' ') < 4;
      throw entry.Problem(error.message,
                          is_cut ? "between braces, put the expression in quotes" : error.hint);
    }
  }

  void ReadSchedule(const YamlNode& section) {
    job_.cron.clear();
    job_.timezone = "UTC";
    ReadSection(section, {"cron", "timezone"}, R"({cron: "0 3 * * *", timezone: Europe/Oslo})",
                [&](const YamlNode& entry) {
                  if (entry.key == "cron") {
                    job_.cron = ReadCron(entry);
                  } else {
                    job_.timezone = entry.Text();
                    CheckJobAt(entry, [&] { CheckTimeZone(job_.timezone); });
                  }
                });
  }

  void ReadNotify(const YamlNode& section) {
    job_.webhook.clear();
    job_.webhook_format = "json";
    const size_t known = findings_.errors.size();
    findings_.Check([&] {
      ReadSection(section, {"webhook", "format"}, "{webhook: alerts, format: slack}",
                  [&](const YamlNode& entry) { ReadNotifyEntry(entry); });
    });
    // Drop the quoted source line if it has a pasted URL, which mustn't reach a build's log.
    for (size_t i = known; i < findings_.errors.size(); ++i) {
      std::optional<Location>& place = findings_.errors[i].location;
      if (place && place->source.find("://") != std::string::npos) place->source.clear();
    }
  }

  void ReadNotifyEntry(const YamlNode& entry) {
    const std::string text = entry.Text();
    if (entry.key == "format") {
      if (text != "slack" && text != "json") throw entry.Problem("`format` is `slack` or `json`");
      job_.webhook_format = text;
    } else if (text.find('/') != std::string::npos) {
      throw entry.Problem("`webhook` is the name of a secret, not a URL",
                          "store the URL with `lakana secret create alerts`, and write `alerts`");
    } else {
      CheckJobAt(entry, [&] { secrets::CheckName(text, "a secret"); });
      job_.webhook = text;
    }
  }

  void ReadExport(const YamlNode& section) {
    JobExport& step = job_.export_step = {};
    ReadSection(section, {"to", "format", "select", "exclude", "escape_formulas"},
                R"({to: "s3://reports/{environment}/shop.duckdb"})", [&](const YamlNode& entry) {
                  if (entry.key == "to") step.to = ReadTarget(entry);
                  if (entry.key == "format") step.format = ReadExportFormat(entry);
                  if (entry.key == "select") step.select = ReadPatterns(entry);
                  if (entry.key == "exclude") step.exclude = ReadPatterns(entry);
                  if (entry.key == "escape_formulas") step.escape_formulas = entry.Boolean();
                });
    if (step.to.empty()) return;
    CheckJobAt(section, [&] { step.format = storage::ExportFormatOf(step.to, step.format); });
    if (step.escape_formulas && step.format != "csv")
      throw section.Problem("`escape_formulas` requires `format: csv`");
  }

  static std::string ReadExportFormat(const YamlNode& entry) {
    std::string format = entry.Text();
    if (format == "parquet" || format == "csv" || format == "xlsx" || format == "duckdb")
      return format;
    throw entry.Problem("`format` is `parquet`, `csv`, `xlsx` or `duckdb`");
  }

  static std::string ReadTarget(const YamlNode& entry) {
    const std::string to = entry.Text();
    if (Trim(to).empty() || EscapeControls(to) != to || to.starts_with('~') ||
        (to.find("://") != std::string::npos && !to.starts_with("s3://"))) {
      throw entry.Problem("`to` must be a path, or s3://BUCKET/KEY");
    }
    if (ReplaceAll(to, "{environment}", "").find_first_of("{}") != std::string::npos)
      throw entry.Problem("the only placeholder that `to` takes is `{environment}`");
    return to;
  }

  Job& job_;
  Findings& findings_;
};

}  // namespace

void ReadJob(const YamlNode& entry, Job& job, Findings& findings) {
  job.name = entry.key;
  job.places[""] = entry.Where();
  findings.Check([&] { CheckJobAt(entry, [&] { secrets::CheckName(entry.key, "a job"); }); });
  JobReader reader(job, findings);
  for (const YamlNode& item : entry.Entries()) findings.Check([&] { reader.Read(item); });
}

void NoteExportScopes(const YamlNode& environments, std::string_view environment,
                      std::map<std::string, Job>& jobs) {
  const auto find = [](const YamlNode* map, std::string_view key) -> const YamlNode* {
    if (map == nullptr) return nullptr;
    const auto found = std::ranges::find(map->items, key, &YamlNode::key);
    return found == map->items.end() ? nullptr : &*found;
  };
  const YamlNode* own = nullptr;
  bool has_others = false;
  for (const YamlNode& layer : environments.items) {
    if (FoldName(layer.key) == FoldName(environment)) {
      own = &layer;
    } else {
      has_others = true;
    }
  }
  for (auto& [name, job] : jobs) {
    if (find(find(find(own, "jobs"), name), "export") != nullptr) {
      job.export_step.scope = JobExport::Scope::kThisEnvironment;
    } else if (has_others) {
      job.export_step.scope = JobExport::Scope::kAllEnvironments;
    }
  }
}

}  // namespace lakana::project
