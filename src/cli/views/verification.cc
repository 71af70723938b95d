#include "cli/views/verification.h"

#include <fmt/format.h>

#include "api/messages/environments.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "cli/output.h"

namespace lakana::cli {
namespace {

void ShowDamage(const std::string& environment, const api::DamagedObject& object) {
  constexpr size_t kMostFiles = 10;
  const std::vector<api::DamagedFile>& files = object.files;
  const char* older = object.kind == "artifact" ? " in older versions" : " in older snapshots";
  std::string out = fmt::format("\nThe {} {} in {} is damaged{}:\n", object.kind, object.name,
                                environment, object.is_current ? "" : older);
  for (size_t i = 0; i < std::min(files.size(), kMostFiles); ++i)
    out += fmt::format("  {}\n", files[i].message);
  if (files.size() > kMostFiles)
    out += fmt::format("  and {} more, which `--output json` lists\n", files.size() - kMostFiles);
  Print(out + fmt::format("  next: {}\n", object.next_step));
}

}  // namespace

Reply<std::vector<api::Verification>> VerifyEnvironments(Session& session) {
  std::vector<std::string> names;
  if (!session.Has("env")) {
    for (const api::Environment& environment : session.Call(api::kEnvironmentsList))
      names.push_back(environment.name);
  }
  // A caller who sees no environment must be refused, and not told that all is well.
  if (names.empty()) names.emplace_back(session.Environment());
  Reply<std::vector<api::Verification>> reports;
  for (const std::string& name : names) {
    try {
      const auto report = session.Call(api::kEnvironmentsVerify, {name});
      reports.push_back(report);
      reports.raw.body.push_back(report.raw.body);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kForbidden && names.size() > 1)
        error.hint = "`--env` names one environment to verify";
      throw;
    }
  }
  return reports;
}

void ShowVerification(const std::vector<api::Verification>& reports) {
  for (const api::Verification& report : reports) {
    const int64_t unsure = report.files_without_checksum;
    Print(
        fmt::format("verified       {}: {} and {}, in {} ({}){}; {} damaged\n", report.environment,
                    Count(report.tables, "table"), Count(report.artifacts, "artifact"),
                    Count(report.files, "file"), FormatBytes(report.bytes),
                    unsure == 0 ? "" : fmt::format(", {} with no checksum", WithThousands(unsure)),
                    report.damaged.empty() ? "none" : std::to_string(report.damaged.size())));
  }
  for (const api::Verification& report : reports) {
    for (const api::DamagedObject& object : report.damaged) ShowDamage(report.environment, object);
  }
}

std::optional<Error> VerificationError(const std::vector<api::Verification>& reports) {
  std::vector<std::string> names;
  for (const api::Verification& report : reports) {
    for (const api::DamagedObject& object : report.damaged)
      names.push_back(fmt::format("`{}` in `{}`", object.name, report.environment));
  }
  if (names.empty()) return std::nullopt;
  const auto others = std::ssize(names) - 1;
  return Error(ErrorKind::kCorrupt, others == 0 ? names[0] + " is damaged"
                                                : fmt::format("{} and {} are damaged", names[0],
                                                              Count(others, "other")));
}

}  // namespace lakana::cli
