// The operator's settings: environment variables `LAKANA_<GROUP>__<NAME>`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lakana {

// Each member is declared, with its default and its meaning, in settings.cc.
struct Settings {
  std::int64_t max_result_rows = 0;
  std::int64_t memory_limit = 0;  // 0 leaves it to the engine.
  std::int64_t threads = 0;       // 0 leaves it to the engine.
  std::int64_t bind_timeout = 0;
  std::int64_t artifact_max_file_bytes = 0;
  std::int64_t artifact_max_bytes = 0;
  std::int64_t artifact_max_files = 0;
  std::string database_url;  // Empty for SQLite in the instance's folder.
  std::string storage_root;
  std::int64_t cache_bytes = 0;
  std::string s3_addressing;
  std::int64_t s3_retries = 0;
  std::int64_t maintenance_interval = 0;  // 0 leaves maintenance to `table maintain`.
  std::int64_t maintenance_keep_days = 0;
  std::int64_t maintenance_keep_last = 0;
  std::int64_t maintenance_grace = 0;
  bool refresh_ignores_cost = false;
  std::int64_t max_timeout = 0;
  std::int64_t max_retries = 0;
  std::int64_t kill_grace = 0;
  std::int64_t lease = 0;
  std::int64_t lease_renewal = 0;
  std::int64_t drain_grace = 0;
  std::string server_url;  // The server's URL for engines outside the worker. Empty if unknown.
  std::int64_t task_token_max_ttl = 0;
  std::string sandbox;
  std::string read_paths;  // Joined by `:`.
  std::string venv_cache;  // Empty for `venvs/` in the worker's cache.
  std::int64_t venv_keep = 0;
  std::int64_t venv_build_timeout = 0;
  std::int64_t venv_max_bytes = 0;
  std::int64_t uv_cache_max_bytes = 0;
  std::int64_t sweep_interval = 0;  // 0 turns the sweep off.
  std::string index_url;
  std::string https_proxy;
  std::string no_proxy;
  std::string ca_bundle;
  std::string spark_remote;
  std::string source_roots;
  std::string source_hosts;
  std::string export_roots;
  std::string repo_roots;
  std::string git_https_proxy;
  std::string git_no_proxy;
  std::string git_ca_bundle;
  std::string git_known_hosts;
  std::int64_t git_timeout = 0;
  std::int64_t git_max_bytes = 0;
  std::int64_t query_timeout = 0;
  std::int64_t server_max_body_bytes = 0;
  std::int64_t server_max_upload_bytes = 0;
  std::int64_t server_max_connections = 0;
  std::int64_t server_max_queries = 0;
  std::int64_t server_idle_timeout = 0;
  std::string server_tls_certificate;
  std::string server_tls_key;
  std::int64_t server_sql_port = 0;  // 0 if there is none.
  bool server_sql_without_tls = false;
  std::string server_host_names;  // Joined by `,`.

  // The members below come from the code that starts the worker, not from environment variables.
  std::string project_folder;  // The base of sources' relative paths. Empty if there is none.
  // If true, sources may read only `source_roots`, and Python tasks only `read_paths`.
  bool team_worker = false;
  std::string sql_url;  // The connection string of this server's SQL port, if it has one.

  // The timeout for an asset that doesn't set one.
  std::int64_t DefaultTimeout() const;

  // Throws kUsage, naming the variable. Unknown names are added to `warnings`.
  static Settings From(const std::map<std::string, std::string>& variables,
                       std::vector<std::string>& warnings);
};

enum class SettingType : std::uint8_t { kCount, kDuration, kSize, kText, kBoolean };

struct SettingSpec {
  std::string_view name;
  SettingType type;
  // The default. If empty, `meaning` describes the behaviour when unset.
  std::string_view fallback;
  std::string_view meaning;
  std::int64_t Settings::* number = nullptr;
  std::int64_t minimum = 0;
  std::string Settings::* text = nullptr;
  bool Settings::* flag = nullptr;
};

std::span<const SettingSpec> AllSettings();

std::map<std::string, std::string> ProcessEnvironment();
// Returns nullopt if the variable is unset or empty.
std::optional<std::string> EnvironmentVariable(const char* name);

}  // namespace lakana
