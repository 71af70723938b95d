#include "jobs/job_selection.h"

#include <fmt/format.h>

#include "base/error_code.h"
#include "run/selection.h"

namespace lakana::jobs {
namespace {

// Rewrites a hint that names command-line options, so that it fits a job in lakana.yaml.
std::string HintInFile(const Error& error) {
  return error.code == ErrorCode::kJoinedPatterns ? "give each pattern its own quotes" : error.hint;
}

std::vector<Error> ProblemsOf(const project::Manifest& manifest, const project::Job& job) {
  std::vector<Error> problems;
  for (const auto* patterns : {&job.select, &job.exclude}) {
    for (const std::string& pattern : *patterns) {
      try {
        run::SelectAssets(manifest, {.select = {pattern}});
      } catch (const Error& error) {
        problems.emplace_back(ErrorKind::kInvalid, job.places.at(pattern), error.message,
                              HintInFile(error));
      }
    }
  }
  if (!problems.empty()) return problems;
  try {
    run::SelectAssets(manifest, {job.select, job.exclude, job.upstream, job.downstream});
  } catch (const Error&) {
    problems.emplace_back(ErrorKind::kInvalid, job.places.at(""),
                          fmt::format("the job `{}` is left with no asset to run", job.name));
  }
  return problems;
}

}  // namespace

void CheckJobSelections(project::Compilation& compilation) {
  // An asset may be missing, or have lost its tags, through another problem.
  if (compilation.manifest.jobs.empty() || !compilation.AllErrors().empty()) return;
  for (const project::Job& job : compilation.manifest.jobs) {
    std::ranges::move(ProblemsOf(compilation.manifest, job),
                      std::back_inserter(compilation.stray_errors));
  }
}

std::vector<std::string> DefaultExport(const project::Manifest& manifest, const project::Job& job) {
  const std::vector<bool> selected = run::SelectAssets(manifest, {job.select, job.exclude});
  std::vector<std::string> names;
  for (size_t i = 0; i < selected.size(); ++i) {
    if (selected[i] && !manifest.assets[i].Is<project::Artifact>())
      names.push_back(manifest.assets[i].name);
  }
  return names;
}

}  // namespace lakana::jobs
