#include "base/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.h"
#include "base/formats/units.h"
#include "base/text.h"

namespace lakana {
namespace {

using enum SettingType;

constexpr auto kSettings = std::to_array<SettingSpec>({
    {"LAKANA_ARTIFACTS__MAX_FILE_BYTES", kSize, "2GiB",
     "The maximum size of one file of an artifact.", &Settings::artifact_max_file_bytes, 1},
    {"LAKANA_ARTIFACTS__MAX_BYTES", kSize, "10GiB",
     "The maximum size of one version of an artifact.", &Settings::artifact_max_bytes, 1},
    {"LAKANA_ARTIFACTS__MAX_FILES", kCount, "10000",
     "The most files in one version of an artifact.", &Settings::artifact_max_files, 1},
    {"LAKANA_DATABASE__URL", kText, "",
     "The metadata database, as `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. By default "
     "SQLite, in the instance's folder.",
     nullptr, 0, &Settings::database_url},
    {"LAKANA_STORAGE__ROOT", kText, "",
     "Where a new environment keeps its files: `s3://BUCKET/PREFIX`, or an absolute path. By "
     "default `warehouse/`, in the instance's folder.",
     nullptr, 0, &Settings::storage_root},
    {"LAKANA_STORAGE__CACHE_BYTES", kSize, "10GiB",
     "The size of the local cache of files from S3. A running query may hold more.",
     &Settings::cache_bytes},
    {"LAKANA_STORAGE__S3_ADDRESSING", kText, "auto",
     "S3's addressing style: `path`, `virtual` or `auto`. `auto` uses `path` for a custom "
     "endpoint, and for a bucket whose name has a dot.",
     nullptr, 0, &Settings::s3_addressing},
    {"LAKANA_STORAGE__S3_RETRIES", kCount, "7",
     "How many times a request is retried when S3 is unreachable, failing or throttling. The wait "
     "doubles from 0.1 s.",
     &Settings::s3_retries},
    {"LAKANA_MAINTENANCE__INTERVAL", kDuration, "21600",
     "The time between automatic rounds of maintenance. 0 turns them off.",
     &Settings::maintenance_interval},
    {"LAKANA_MAINTENANCE__KEEP_DAYS", kCount, "7",
     "How many days a snapshot is kept after a newer one took its place.",
     &Settings::maintenance_keep_days},
    {"LAKANA_MAINTENANCE__KEEP_LAST", kCount, "5",
     "How many of a table's newest snapshots are kept, however old.",
     &Settings::maintenance_keep_last, 1},
    {"LAKANA_MAINTENANCE__GRACE", kDuration, "86400",
     "How long a file must be known to be unused before it is deleted. Keep it above the longest "
     "query, and the longest read or write of another engine.",
     &Settings::maintenance_grace},
    {"LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS", kCount, "1000000",
     "The most rows in one input of a Python asset, or in a query result from a server. It doesn't "
     "limit tables or `lakana export`.",
     &Settings::max_result_rows, 1},
    {"LAKANA_QUERY_LIMITS__TIMEOUT_SECONDS", kDuration, "900",
     "The time limit for a request to a server. On a team server, it is also an asset's default "
     "`timeout`.",
     &Settings::query_timeout, 1},
    {"LAKANA_QUERY_LIMITS__BIND_SECONDS", kDuration, "30",
     "The time limit for working out a query's columns, before any row is read.",
     &Settings::bind_timeout, 1},
    {"LAKANA_QUERY_LIMITS__MEMORY_LIMIT", kSize, "",
     "The SQL engine's memory limit, beyond which it spills to disk. By default 80% of the "
     "machine or container.",
     &Settings::memory_limit, 1},
    {"LAKANA_QUERY_LIMITS__THREADS", kCount, "",
     "How many threads the SQL engine uses. By default one for each core.", &Settings::threads, 1},
    {.name = "LAKANA_REFRESH__IGNORE_COST",
     .type = kBoolean,
     .fallback = "false",
     .meaning = "Whether a table is refreshed wherever that is sound, even if a rebuild would be "
                "quicker. It is meant for tests.",
     .flag = &Settings::refresh_ignores_cost},
    {"LAKANA_RUN__MAX_TIMEOUT_SECONDS", kDuration, "43200",
     "The highest `timeout` that an asset may ask for. Except on a team server, it is also the "
     "default `timeout`.",
     &Settings::max_timeout, 1},
    {"LAKANA_RUN__MAX_RETRIES", kCount, "5", "The most `retries` that an asset may ask for.",
     &Settings::max_retries},
    {"LAKANA_RUN__KILL_GRACE", kDuration, "10",
     "The time from SIGTERM to SIGKILL for a Python task that timed out.", &Settings::kill_grace},
    {"LAKANA_RUN__LEASE_SECONDS", kDuration, "60",
     "How long a worker's lease lasts. A worker that doesn't renew it in time counts as lost, and "
     "its tasks go to other workers.",
     &Settings::lease, 2},
    {"LAKANA_RUN__RENEW_SECONDS", kDuration, "20",
     "How often a worker renews its lease. It must be at most half of the lease.",
     &Settings::lease_renewal, 1},
    {"LAKANA_RUN__DRAIN_GRACE_SECONDS", kDuration, "20",
     "How long a worker that is told to stop lets its tasks finish, before it hands them over.",
     &Settings::drain_grace},
    {"LAKANA_RUN__SERVER_URL", kText, "", "The URL at which Spark reaches the server.", nullptr, 0,
     &Settings::server_url},
    {"LAKANA_RUN__SANDBOX", kText, "auto",
     "Whether Python tasks run in a sandbox: `auto`, `required` or `off`. If the kernel has no "
     "Landlock, `auto` runs them with a warning, and `required` fails them. On a team's worker, "
     "and for what a non-admin deployed, "
     "`auto` means `required`.",
     nullptr, 0, &Settings::sandbox},
    {"LAKANA_RUN__READ_PATHS", kText, "",
     "The only paths outside the system's folders that a Python task may read: absolute, and "
     "separated by `:`. A hidden path, such as `~/.aws`, is readable only if you list it "
     "explicitly.",
     nullptr, 0, &Settings::read_paths},
    {"LAKANA_RUN__VENV_CACHE", kText, "",
     "The absolute path of the folder for Python assets' venvs. It must belong to the worker's "
     "user, have mode 0700, and not be a symbolic link. By "
     "default `venvs/` in the worker's cache.",
     nullptr, 0, &Settings::venv_cache},
    {"LAKANA_RUN__VENV_KEEP", kCount, "10",
     "How many venvs are kept. The least recently used are deleted first, but never while in use.",
     &Settings::venv_keep, 1},
    {"LAKANA_RUN__VENV_BUILD_TIMEOUT", kDuration, "600", "The time limit for building one venv.",
     &Settings::venv_build_timeout, 1},
    {"LAKANA_RUN__VENV_MAX_BYTES", kSize, "5GiB", "The maximum size of one venv.",
     &Settings::venv_max_bytes, 1},
    {"LAKANA_RUN__UV_CACHE_MAX_BYTES", kSize, "10GiB",
     "The maximum size of uv's download cache. A larger cache is emptied as soon as no venv is "
     "being built.",
     &Settings::uv_cache_max_bytes},
    {"LAKANA_RUN__SWEEP_INTERVAL", kDuration, "3600",
     "The time between clean-ups of what killed workers left behind. 0 turns them off, along with "
     "the clean-up of unused artifact files.",
     &Settings::sweep_interval},
    {"LAKANA_RUN__INDEX_URL", kText, "",
     "A package index that `uv.lock` may use besides the public one. It may carry a password.",
     nullptr, 0, &Settings::index_url},
    {"LAKANA_RUN__HTTPS_PROXY", kText, "",
     "The proxy for locking and for building venvs. It may carry a password.", nullptr, 0,
     &Settings::https_proxy},
    {"LAKANA_RUN__NO_PROXY", kText, "",
     "Hosts that bypass `LAKANA_RUN__HTTPS_PROXY`, with commas between them.", nullptr, 0,
     &Settings::no_proxy},
    {"LAKANA_RUN__CA_BUNDLE", kText, "",
     "The absolute path of extra certificate authorities, for locking and for building venvs.",
     nullptr, 0, &Settings::ca_bundle},
    {"LAKANA_TASK_TOKENS__MAX_TTL_SECONDS", kDuration, "86400",
     "The maximum lifetime of a task's token. A task fails at once if this is less than its "
     "`timeout`, plus `LAKANA_RUN__KILL_GRACE`, plus 60 s.",
     &Settings::task_token_max_ttl, 1},
    {"LAKANA_SERVER__MAX_BODY_BYTES", kSize, "4MiB",
     "The maximum size of a request's body, except for uploads.", &Settings::server_max_body_bytes,
     1},
    {"LAKANA_SERVER__MAX_UPLOAD_BYTES", kSize, "11GiB",
     "The maximum size of one uploaded data file, artifact or project.",
     &Settings::server_max_upload_bytes, 1},
    {"LAKANA_SERVER__MAX_CONNECTIONS", kCount, "512", "The most open connections.",
     &Settings::server_max_connections, 1},
    {"LAKANA_SERVER__MAX_QUERIES", kCount, "64",
     "The most queries, uploads and downloads that a server works on at once.",
     &Settings::server_max_queries, 1},
    {"LAKANA_SERVER__IDLE_TIMEOUT_SECONDS", kDuration, "60",
     "How long a server waits for a client that sends or reads nothing.",
     &Settings::server_idle_timeout, 1},
    {"LAKANA_SERVER__TLS_CERTIFICATE", kText, "",
     "The PEM file of the server's certificate and its chain. With it, the server speaks only "
     "HTTPS.",
     nullptr, 0, &Settings::server_tls_certificate},
    {"LAKANA_SERVER__TLS_KEY", kText, "", "The PEM file of that certificate's private key.",
     nullptr, 0, &Settings::server_tls_key},
    {"LAKANA_SERVER__SQL_PORT", kCount, "",
     "The port on which a server answers queries in PostgreSQL's protocol, as `--sql-port` does. "
     "By default there is none.",
     &Settings::server_sql_port, 1},
    {.name = "LAKANA_SERVER__SQL_WITHOUT_TLS",
     .type = kBoolean,
     .fallback = "false",
     .meaning = "Whether other machines may connect to the SQL port without TLS, and so send their "
                "tokens unencrypted.",
     .flag = &Settings::server_sql_without_tls},
    {"LAKANA_SERVER__HOST_NAMES", kText, "",
     "The names by which browsers reach the web page, with commas between them. `localhost` and IP "
     "addresses always work.",
     nullptr, 0, &Settings::server_host_names},
    {"LAKANA_SPARK__REMOTE", kText, "",
     "The Spark Connect server for assets with `engine: spark`, as in `sc://HOST:15002`.", nullptr,
     0, &Settings::spark_remote},
    {"LAKANA_SOURCES__ROOTS", kText, "",
     "The only places that sources may read: absolute folders and `s3://BUCKET/PREFIX`, with "
     "commas between them. If it is unset, sources may read any place except the instance's own "
     "files, but nothing on a team server or if a non-admin deployed them.",
     nullptr, 0, &Settings::source_roots},
    {"LAKANA_SOURCES__HOSTS", kText, "",
     "The only database servers that sources may read, as `HOST:PORT`, with commas between them. "
     "If "
     "it is unset, sources may read any server, but none on a team server or if a non-admin "
     "deployed them.",
     nullptr, 0, &Settings::source_hosts},
    {"LAKANA_EXPORTS__ROOTS", kText, "",
     "The only places that a job may export to, with the same form and default as "
     "`LAKANA_SOURCES__ROOTS`. `{environment}` stands for the job's environment.",
     nullptr, 0, &Settings::export_roots},
    {"LAKANA_REPO_ROOTS", kText, "",
     "The only folders that may hold `local` repositories: absolute, with commas between them. By "
     "default none.",
     nullptr, 0, &Settings::repo_roots},
    {"LAKANA_GIT__HTTPS_PROXY", kText, "",
     "The proxy for fetching `https` repositories. It may carry a password.", nullptr, 0,
     &Settings::git_https_proxy},
    {"LAKANA_GIT__NO_PROXY", kText, "",
     "Hosts that bypass `LAKANA_GIT__HTTPS_PROXY`, with commas between them.", nullptr, 0,
     &Settings::git_no_proxy},
    {"LAKANA_GIT__CA_BUNDLE", kText, "",
     "The absolute path of extra certificate authorities, for `https` repositories.", nullptr, 0,
     &Settings::git_ca_bundle},
    {"LAKANA_GIT__KNOWN_HOSTS", kText, "",
     "The absolute path of a `known_hosts` file, for `ssh` repositories that were added with none.",
     nullptr, 0, &Settings::git_known_hosts},
    {"LAKANA_GIT__TIMEOUT_SECONDS", kDuration, "300", "The time limit for fetching a repository.",
     &Settings::git_timeout, 1},
    {"LAKANA_GIT__MAX_BYTES", kSize, "2GiB",
     "The maximum size of one fetch from a repository, and of the project's files in it.",
     &Settings::git_max_bytes, 1},
    // This setting has no member in Settings. The code that uses it reads the variable.
    {"LAKANA_SECRETS__MASTER_KEY", kText, "",
     "The key that encrypts secrets, as 64 hexadecimal digits. By default the one in "
     "`secrets.key`, in the instance's folder."},
});

bool ParseFlag(const SettingSpec& spec, std::string_view text) {
  const std::string word = AsciiLower(Trim(text));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  throw Error(ErrorKind::kUsage, fmt::format("{} must be `true` or `false`, not `{}`", spec.name,
                                             EscapeControls(text)));
}

int64_t ParseNumber(const SettingSpec& spec, std::string_view text) {
  std::optional<int64_t> number = ParseInteger(Trim(text));
  std::string_view expected = "a whole number";
  if (spec.type == kDuration) {
    number = ParseSeconds(text);
    expected = "whole seconds, or a duration such as `1h30m10s`";
  } else if (spec.type == kSize) {
    number = ParseBytes(text);
    expected = "bytes, or a size such as `512MB` or `2GiB`";
  }
  if (number && *number >= spec.minimum) return *number;
  throw Error(ErrorKind::kUsage, fmt::format("{} can't be `{}`", spec.name, text),
              fmt::format("give {}; the minimum is {}", expected, spec.minimum));
}

}  // namespace

std::span<const SettingSpec> AllSettings() { return kSettings; }

Settings Settings::From(const std::map<std::string, std::string>& variables,
                        std::vector<std::string>& warnings) {
  Settings settings;
  std::vector<std::string> known;
  for (const SettingSpec& spec : kSettings) {
    const auto found = variables.find(known.emplace_back(spec.name));
    const bool given = found != variables.end() && !found->second.empty();
    const std::string_view text = given ? found->second : spec.fallback;
    if (spec.type == kText) {
      if (spec.text != nullptr) settings.*spec.text = text;
    } else if (spec.type == kBoolean) {
      settings.*spec.flag = ParseFlag(spec, text);
    } else if (!text.empty()) {
      settings.*spec.number = ParseNumber(spec, text);
    }
  }
  for (const auto& [name, value] : variables) {
    if (!name.starts_with("LAKANA_") || name.find("__") == std::string::npos) continue;
    if (std::ranges::find(known, name) != known.end()) continue;
    const std::string nearest = Suggest(name, known);
    warnings.push_back(
        fmt::format("{} is not a setting{}{}", name, nearest.empty() ? "" : "; ", nearest));
  }
  return settings;
}

int64_t Settings::DefaultTimeout() const {
  return team_worker ? std::min(query_timeout, max_timeout) : max_timeout;
}

std::map<std::string, std::string> ProcessEnvironment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace lakana
