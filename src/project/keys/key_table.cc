#include "base/reflection/enum_names.h"
#include "base/text.h"
#include "project/keys/key.h"
#include "project/keys/key_readers.h"
#include "project/keys/rename_keys.h"
#include "project/read/short_checks.h"

namespace lakana::project {
namespace {

using enum OnChange;
using Said = const YamlNode&;
using Choices = std::vector<std::string>;

constexpr KeyPlaces kInCode = kInSql | kInPython;
constexpr KeyPlaces kInAnySource = kInSource | kInDatabase;
constexpr KeyPlaces kInKeyed = Merge::kPlaces;

// Messages and the manual list the keys in this order.
std::vector<AssetKey> DeclaredKeys() {
  return {
      {"path",
       kInAnySource,
       kStale,
       {},
       "[Which files](../building/sources.md#paths) feed the table, or the [SQLite "
       "file](../building/databases.md#sqlite) that does",
       ReadSourcePath},
      {"connection",
       kInDatabase,
       kStale,
       {},
       "The secret that holds the URL of a [database](../building/databases.md)",
       ReadConnection},
      {"table",
       kInDatabase,
       kStale,
       {},
       "The database's table or view, as `TABLE` or `SCHEMA.TABLE`",
       ReadRemoteTable},
      {"query",
       kInDatabase,
       kStale,
       {},
       "A SELECT in the database's own dialect, in place of `table`",
       [](Said entry, Draft& d) { d.Database().query = Trim(entry.Text()); }},
      {.name = "other_columns",
       .places = kInDatabase,
       .on_change = kStale,
       .help = "Whether the database's columns that have no type under `columns` are read",
       .read = [](Said entry,
                  Draft& d) { d.Database().skips_other_columns = ReadChoice(entry, d) == "skip"; },
       .choices = [](KeyPlaces) { return Choices{"read", "skip"}; }},
      {"external",
       kInSource,
       kNothing,
       {},
       "`true` only declares [a table that the project reads, but doesn't "
       "build](../running/ci.md#declare-what-the-project-doesnt-build)",
       [](Said entry, Draft&) { entry.Boolean(); }},
      {"inputs", kInPython, kComparedApart, py::kInputs,
       "For each parameter, the `namespace.name` of the table, view or "
       "[artifact](../building/artifacts.md) that it receives",
       ReadInputs},
      {"description", kInAnyAsset, kNothing, py::kText,
       "Text that [describes](../building/sql-assets.md#descriptions) the table. In Python, the "
       "default is the docstring's first paragraph",
       [](Said entry, Draft& d) {
         d.asset.descriptions.description = ReadProse(entry, d.findings);
       }},
      {"owner", kInAnyAsset | kInDefaults, kNothing, py::kText, "Who is responsible for the table",
       [](Said entry, Draft& d) { d.asset.descriptions.owner = ReadProse(entry, d.findings); }},
      {"tags", kInAnyAsset | kInDefaults, kNothing, py::kTexts,
       "A list of labels, for `lakana run --select tag:NAME`", ReadTags},
      {"columns", kInAnyAsset, kNothing, py::kColumnTexts,
       "A description for each column, by name, in any case. A seed or a source may also give "
       "[types](file-formats.md#giving-types), and SQL or Python [its result's "
       "types](../running/ci.md#declare-a-results-types). Types do make it stale",
       ReadColumnTexts, RefuseInArtifact},
      {.name = "materialize",
       .places = kInCode | kInAnySource | kInDefaults,
       .on_change = kStale,
       .python = py::kText,
       .help = "[What a run does](../building/materializations.md) with the result. The default in "
               "`lakana.yaml` applies only to SQL assets",
       .read = ReadMaterialize,
       .finish = RefuseInArtifact,
       .choices = MaterializationNames},
      {.name = "incremental_key",
       .places = kInCode | kInDatabase,
       .on_change = kStale,
       .python = py::kText,
       .help = "The column whose values rise with new rows. An incremental requires it",
       .read = [](Said entry, Draft& d) { d.options[entry.key] = entry.Text(); },
       .advice = "name the column whose values rise with new rows",
       .yaml_example = "ts",
       .python_example = R"("ts")"},
      {.name = "unique_key",
       .places = kInKeyed,
       .on_change = kStale,
       .python = py::kColumns,
       .help = "The columns that identify a row, for a "
               "[merge](../building/materializations.md#merges) or a "
               "[history](../building/history.md). An incremental may have it too",
       .read = [](Said entry, Draft& d) { d.options[entry.key] = ReadColumnList(entry); },
       .advice = "name the columns that identify a row",
       .yaml_example = "[id]",
       .python_example = R"(["id"])"},
      {"lookback", kInCode | kInDatabase, kStale, py::kDistance,
       "How far below its highest key an incremental starts: a duration such as `3d`, or a number. "
       "Without a `unique_key`, each run [replaces that "
       "range](../building/backfills.md#on-every-run). A database source has [a "
       "default](../building/databases.md#read-only-what-changed)",
       ReadLookback},
      {"changed_at", kInKeyed, kStale, py::kText,
       "The date or timestamp column that dates the versions of a "
       "[history](../building/history.md). By default the run dates them",
       ReadColumnName},
      {"ignore_changes", kInKeyed, kStale, py::kColumns,
       "The columns of a history in which a change starts no version",
       [](Said entry, Draft& d) { d.options[entry.key] = ReadColumnList(entry); }},
      {"delete_when", kInKeyed, kStale, py::kText,
       "A boolean column. A row in which it is true "
       "[deletes](../building/materializations.md#deletes) its `unique_key`",
       ReadColumnName},
      {.name = "on_missing",
       .places = kInKeyed,
       .on_change = kStale,
       .python = py::kText,
       .help = "Whether a merge or a history [deletes](../building/materializations.md#deletes) "
               "the keys that the result lacks",
       .read =
           [](Said entry, Draft& d) {
             d.options[entry.key] = ReadChoice(entry, d) == "keep" ? "" : "delete";
           },
       .finish = RefuseInIncremental,
       .choices = [](KeyPlaces) { return Choices{"keep", "delete"}; },
       .advice = "say that missing keys are deleted",
       .yaml_example = "delete",
       .python_example = R"("delete")"},
      {"allow_empty", kInKeyed, kStale, py::kBoolean,
       "Whether an empty result may delete every key, under `on_missing`",
       [](Said entry, Draft& d) { d.options[entry.key] = entry.Boolean(); }},
      {"partition_by", kInCode | kInAnySource, kStale, py::kColumns,
       "How rows are [divided among files](../building/partitioning.md), as in "
       R"md(`["day(ts)", "region"]`)md",
       ReadPartitionBy, RequireFiles},
      {"evolve_schema", kInCode | kInAnySource, kStale, py::kBoolean,
       "Whether the table [follows changes](tables.md#schema-changes) in the result's columns. A "
       "SQL asset or a source takes it only if it keeps its rows",
       [](Said entry, Draft& d) { d.asset.evolve_schema = entry.Boolean(); }, RequireFixedSchema},
      {.name = "full_refresh",
       .places = kInCode | kInAnySource,
       .on_change = kNothing,
       .python = py::kBoolean,
       .help = "Whether a full refresh or a [backfill](../building/backfills.md) may rebuild the "
               "asset. Turn it off if its input forgets old rows. For a history, it is off unless "
               "it is given",
       .read = [](Said entry, Draft& d) { d.asset.full_refresh = entry.Boolean(); },
       .fallback = "true"},
      {.name = "refresh",
       .places = kInSql,
       .on_change = kNothing,
       .help = "Whether a table is [refreshed](../building/automatic-refresh.md) from what changed "
               "in its "
               "inputs. `full` always rebuilds it. `required` fails the deploy if the query can "
               "only be rebuilt",
       .read = [](Said entry,
                  Draft& d) { d.asset.refresh = EnumNamed<refresh::Mode>(ReadChoice(entry, d)); },
       .finish = RequirePlainTable,
       .choices = [](KeyPlaces) { return Choices{"auto", "full", "required"}; }},
      {"renamed_from", kInAnyAsset, kNothing, py::kNames,
       "The asset's [former name](../building/renames.md), whose table it takes over. After "
       "several "
       "renames, a list with the newest first",
       ReadRenamedFrom},
      {"renamed_columns", kInAnyAsset, kComparedApart, py::kFormerNames,
       "For each [renamed column](../building/renames.md#rename-a-column), its former name, as in "
       "`{total: amount}`. After several renames, a list with the newest first",
       ReadRenamedColumns, RequireOwnColumns},
      {"checks", kInAnyAsset, kComparedApart, py::kChecks,
       "What must hold before the table is published, in the [short "
       "form](../building/checks.md#common-checks)",
       [](Said entry, Draft& d) { d.asset.checks = ReadShortChecks(entry, d.findings); },
       RefuseInArtifact},
      {"retries", kInAnyAsset | kInDefaults, kNothing, py::kCount,
       "How many more [attempts](run-rules.md#retries) a failure gets, up to "
       "`LAKANA_RUN__MAX_RETRIES`",
       ReadRetries},
      {"retry_delay", kInAnyAsset | kInDefaults, kNothing, py::kDuration,
       "The wait before the first retry: whole seconds, or a duration such as `1h30m10s`",
       [](Said entry, Draft& d) { d.asset.policy.retry_delay = ReadDuration(entry); }},
      {"timeout", kInAnyAsset | kInDefaults, kNothing, py::kDuration,
       "The time limit for one attempt, up to `LAKANA_RUN__MAX_TIMEOUT_SECONDS`", ReadTimeout},
      {.name = "engine",
       .places = kInCode,
       .on_change = kStale,
       .python = py::kText,
       .help = "Whether the asset runs here or on a [Spark cluster](../building/spark.md)",
       .read = [](Said entry, Draft& d) { d.asset.on_spark = ReadChoice(entry, d) == "spark"; },
       .choices =
           [](KeyPlaces in) { return Choices{in == kInPython ? "polars" : "duckdb", "spark"}; }},
      {.name = "output",
       .places = kInPython,
       .on_change = kStale,
       .python = py::kText,
       .help = "For an [artifact](../building/artifacts.md), the function returns a path under "
               "`output_dir()`",
       .read = [](Said entry, Draft& d) { d.is_artifact = ReadChoice(entry, d) == "artifact"; },
       .choices = [](KeyPlaces) { return Choices{"table", "artifact"}; }},
      {"keep_versions", kInPython, kStale, py::kPositive,
       "How many of an artifact's newest versions stay. By default all do",
       [](Said entry, Draft& d) { d.options[entry.key] = ReadPositive(entry); }},
      {.name = "decimals",
       .places = kInPython,
       .on_change = kStale,
       .python = py::kText,
       .help = "Whether [decimal inputs](python.md#decimals) arrive as `Float64` or as `Decimal`. "
               "If it is left out, they are floats, but a value beyond 2^53 fails the task",
       .read = [](Said entry,
                  Draft& d) { d.Python().exact_decimals = ReadChoice(entry, d) == "exact"; },
       .choices = [](KeyPlaces) { return Choices{"float", "exact"}; }},
      {"lazy", kInPython, kStale, py::kBoolean,
       "Whether tables arrive as [`LazyFrame`s](python.md#inputs), of any size",
       [](Said entry, Draft& d) { d.Python().lazy = entry.Boolean(); }},
      {"pure", kInPython, kStale, py::kBoolean,
       "Whether the same inputs always give the same result, so that [`run "
       "--stale`](../running/stale.md#what-is-always-stale) may skip it",
       [](Said entry, Draft& d) { d.Python().pure = entry.Boolean(); }},
      {"secrets", kInPython, kStale, py::kTexts,
       "The names of the [secrets](../security/secrets.md#in-an-asset) that `lakana.secret()` may "
       "give it",
       ReadSecrets},
      {"column_lineage", kInPython, kNothing, py::kLineage,
       "For a column, the inputs' columns that [make it](../using/lineage.md#trace-a-column), each "
       "as `namespace.name.column`",
       [](Said, Draft&) {}, ReadColumnLineage},
      {"memory", kInPython, kNothing, py::kSize,
       "The [most](python.md#memory-and-cpus) that the task's processes may use together, such as "
       "`2GB`",
       ReadMemory},
      {.name = "cpus",
       .places = kInPython,
       .on_change = kNothing,
       .python = py::kPositive,
       .help = "How many of the run's `--jobs` the task takes",
       .read = [](Said entry, Draft& d) { d.Python().cpus = ReadPositive(entry); },
       .fallback = "1"},
  };
}

}  // namespace

std::span<const AssetKey> AllAssetKeys() {
  static const std::vector<AssetKey> kKeys = [] {
    std::vector<AssetKey> keys = DeclaredKeys();
    for (const ingest::ChoiceSpec& choice : ingest::AllChoices())
      keys.push_back({choice.key, kInSeed | kInSource, kStale, {}, choice.meaning, ReadFileChoice});
    return keys;
  }();
  return kKeys;
}

}  // namespace lakana::project
