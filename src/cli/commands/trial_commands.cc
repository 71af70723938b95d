// `test` and `show`, which try the working tree's assets and change nothing.
#include <fmt/format.h>

#include "api/messages/deploys.h"
#include "api/messages/tables.h"
#include "base/formats/units.h"
#include "base/text.h"
#include "cli/checkout.h"
#include "cli/output.h"
#include "cli/statement.h"
#include "cli/views/result_view.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "engine/sql/with_clause.h"
#include "project/layout.h"
#include "project/read/front_matter.h"
#include "server/task_server.h"
#include "storage/own_places.h"
#include "test_runner/junit.h"

namespace lakana::cli {
namespace {

// An instance that is gone when the command ends, with the working tree on its workbench.
struct ScratchInstance {
  explicit ScratchInstance(Session& session)
      : folder(fs::temp_directory_path(), "lakana-"),
        instance(
            {folder.path(), true, SettingsOf(session), &session.interrupt(), server::ServeTask}),
        bench(instance, api::LocalCaller(instance), session.Environment(), session.ProjectRoot(),
              {session.EmbeddedOptions().folder}, session.interrupt()) {}

  static Settings SettingsOf(const Session& session) {
    Settings settings = session.settings();
    settings.database_url = settings.storage_root = "";
    settings.project_folder = session.ProjectRoot();
    return settings;
  }

  TempDir folder;
  instance::Instance instance;
  test_runner::Workbench bench;
};

// Asks the real instance. Its validation knows what an asset will have, even before it is built.
class InstanceColumns {
 public:
  explicit InstanceColumns(Session& session) : session_(session) {}

  test_runner::ShownColumns operator()(const std::string& table) {
    test_runner::ShownColumns shown;
    if (!validation_) {
      validation_.emplace();
      Try([&] { validation_ = session_.Call(api::kDeploysValidate, {}, session_.ProjectRoot()); });
    }
    for (const auto& [asset, columns] : validation_->assets) {
      if (!columns || FoldName(asset.name) != FoldName(table)) continue;
      for (const auto& [name, type] : *columns) shown.emplace_back(name, type);
      return shown;
    }
    Try([&] {
      for (const auto found = session_.Call(api::kTablesGet, {table});
           const auto& column : found.columns)
        shown.emplace_back(column.name, column.type);
    });
    return shown;
  }

 private:
  // A server that is down must stop the tests, or they would run with other types than usual.
  static void Try(const std::function<void()>& call) {
    try {
      call();
    } catch (const Error& error) {
      using enum ErrorKind;
      if (error.kind != kFailed && error.kind != kNotFound && error.kind != kForbidden &&
          error.kind != kInvalid && error.kind != kConflict)
        throw;
    }
  }

  Session& session_;
  std::optional<api::Validation> validation_;
};

int RunTests(Session& session) {
  const SteadyClock::time_point start = SteadyClock::now();
  if (session.Has("junit")) storage::RefuseOwnPlace(session.Text("junit"));
  session.LeaveNoInstance();
  session.ReadSourcesFromProject();
  GatherSelection(session);
  const auto patterns = [&](const char* key) {
    return session.arguments().value(key, std::vector<std::string>());
  };
  run::Selection selection{patterns("select"), patterns("exclude"), session.Has("upstream"),
                           session.Has("downstream")};
  // A file or a folder of cases stands for its assets.
  for (std::string& pattern : selection.select) {
    if (!pattern.starts_with("tests/")) continue;
    const std::string inside = pattern.substr(pattern.find('/') + 1);
    pattern = ReplaceAll(
        pattern.ends_with('/') ? inside + "*" : inside.substr(0, inside.rfind('.')), "/", ".");
  }
  ScratchInstance scratch(session);
  const test_runner::TestReport report =
      test_runner::RunUnitTests(scratch.bench, selection, InstanceColumns(session));
  if (session.Has("junit")) WriteFile(session.Text("junit"), test_runner::JunitXml(report));
  if (report.cases.empty() && !selection.select.empty()) {
    throw Error(ErrorKind::kNotFound, "none of the selected assets has a unit test",
                "an asset's cases go in tests/NAMESPACE/NAME.yaml");
  }
  session.Finish(EncodeJson(report), [&] {
    for (const test_runner::CaseResult& result : report.cases) {
      if (result.state != "passed") SayError(test_runner::FailureOf(result));
    }
    if (report.cases.empty())
      return Say("There are no unit tests. An asset's cases go in tests/NAMESPACE/NAME.yaml");
    Say(fmt::format(
        "{} in {}: {} passed, {} failed", Count(std::ssize(report.cases), "case"),
        FormatElapsed(std::chrono::duration_cast<Millis>(SteadyClock::now() - start).count()),
        WithThousands(report.passed), WithThousands(report.failed)));
  });
  if (report.failed == 0) return 0;
  if (session.WantsJson())
    throw Error(ErrorKind::kFailed, Count(report.failed, "case") + " failed");
  return TraitsOf(ErrorKind::kFailed).exit_code;
}

// Returns the query up to the end of that CTE, and then a SELECT of it.
std::string CutAtCte(const Statement& asset, const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& [name, end] : engine::FindCtes(engine::Tokenize(asset.text))) {
    if (FoldName(name) == FoldName(wanted))
      return asset.text.substr(0, end) + "\nFROM " + engine::QuoteName(name);
    names.push_back(name);
  }
  throw Error(ErrorKind::kNotFound, Location{asset.path},
              fmt::format("the query has no CTE `{}`", wanted),
              names.empty() ? "it doesn't start with WITH" : "its CTEs are " + Join(names, ", "));
}

// The asset is built in a scratch instance, from copies of what the caller may see of its inputs.
int ShowBuilt(Session& session, const std::string& name) {
  if (session.Has("cte") || session.Has("explain"))
    throw Error(ErrorKind::kUsage, "`--cte` and `--explain` are only for SQL assets");
  ScratchInstance scratch(session);
  const project::Asset& asset = *scratch.bench.manifest().Find(name);
  for (const Error& problem : asset.problems) {
    if (problem.kind != ErrorKind::kNotFound) throw Error(problem);
  }
  if (asset.on_spark || asset.Is<project::Artifact>())
    throw Error(ErrorKind::kUsage, "an artifact or an asset on Spark can't be previewed",
                "run it in a clone");
  std::map<std::string, std::string> tables;
  for (const project::Input& input : asset.inputs) {
    const fs::path copy = scratch.bench.context().scratch /
                          fmt::format("input-{}.parquet", &input - asset.inputs.data());
    const auto rows =
        session.Call(api::kQueriesExport, {"FROM " + engine::QuoteTable(input.name), "parquet"});
    MoveFile(rows.raw.download, copy);
    tables[input.name] = engine::ScanParquet(copy);
  }
  scratch.bench.Build(asset, scratch.bench.manifest().variables, tables);
  session.UseInstance(scratch.instance);
  return ShowStatement(session, {"FROM " + engine::QuoteTable(name)});
}

int ShowAsset(Session& session) {
  session.Set("select", Json::array({session.Text("asset")}));
  GatherSelection(session);
  project::TreeOptions options{session.EmbeddedOptions().folder};
  const project::Tree tree = project::ReadTree(session.ProjectRoot(), options, session.interrupt());
  project::Findings ignored;
  const project::Manifest manifest{.assets = project::FindAssets(tree, ignored)};
  const std::vector<bool> selected =
      run::SelectAssets(manifest, {session.arguments().at("select")});
  if (const int64_t count = std::ranges::count(selected, true); count > 1) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`{}` matches {}", session.Text("asset"), Count(count, "asset")),
                "name one");
  }
  const project::Asset& asset =
      manifest.assets[std::ranges::find(selected, true) - selected.begin()];
  if (!asset.Is<project::SqlAsset>()) return ShowBuilt(session, asset.name);
  Statement statement{tree.ReadText(asset.path), asset.path};
  const project::FrontMatter block = project::FindFrontMatter(asset.path, statement.text, ignored);
  const YamlNode keys = ParseYaml({asset.path, statement.text}, block.yaml_begin, block.yaml_end);
  const auto says_spark = [](const YamlNode& key) {
    return key.key == "engine" && AsciiLower(key.scalar) == "spark";
  };
  if (std::ranges::any_of(keys.items, says_spark))
    throw Error(ErrorKind::kUsage, "an asset on Spark can't be previewed", "run it in a clone");
  if (session.Has("cte")) statement.text = CutAtCte(statement, session.Text("cte"));
  if (session.Has("explain")) statement.text.insert(0, "EXPLAIN ANALYZE ");
  session.SetText("asset", asset.name);
  return ShowStatement(session, statement);
}

}  // namespace

std::vector<Command> TrialCommands() {
  return {
      {"test", "Run the unit tests, which need no data and change nothing",
       "lakana test gold.station_ranking",
       SelectionOptions({Value("--junit", "FILE", "Also write the results here, as JUnit XML")}),
       RunTests},
      {"show",
       "Preview the result of an asset as it is in the working tree",
       "lakana show gold.station_ranking",
       {Required("ASSET", "Its name, or its file's path"),
        Value("--cte", "NAME", "Preview this step of its query"),
        Flag("--explain", "Run the query, and show where the time goes"),
        Value("--format", "csv|json|parquet|xlsx", "Give every row, in this format"),
        Value("--out", "FILE", "Write the rows to this file")},
       ShowAsset}};
}

}  // namespace lakana::cli
