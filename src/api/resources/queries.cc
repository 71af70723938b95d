#include <fmt/format.h>

#include "api/messages/queries.h"
#include "api/resources/query_scope.h"
#include "api/resources/resources.h"
#include "base/error_code.h"
#include "base/text.h"
#include "catalog/names.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/renamed_columns.h"
#include "engine/sql/substitution.h"
#include "engine/types/table_types.h"
#include "query/file_column.h"
#include "query/files.h"
#include "query/results.h"
#include "write/write_modes.h"

namespace lakana::api {
namespace {

constexpr int64_t kPreviewRows = 50;
constexpr int64_t kMostPreviewRows = 1000;

// Runs `work`, and gives any error a location in the query's text.
auto WithQuery(std::string sql, const auto& work) {
  engine::CheckLength(sql);
  if (sql.starts_with("\xFF\xFE") || sql.starts_with("\xEF\xBB\xBF"))
    sql = DecodeSource(sql, "query");
  try {
    return work(sql);
  } catch (Error& error) {
    query::LocateError(error, "query", sql);
    throw;
  }
}

std::vector<Column> ResultColumns(const query::BoundQuery& query) {
  std::vector<Column> columns;
  for (const auto& [name, type] : query.columns)
    columns.push_back({name, engine::DisplayType(type)});
  return columns;
}

Omitted<std::vector<Restriction>> RestrictionsOf(const query::BoundQuery& query) {
  std::vector<Restriction> all;
  for (size_t i = 0; i < query.policies.size(); ++i) {
    const catalog::CallerPolicies& policies = query.policies[i];
    if (!policies.Any()) continue;
    std::set<std::string> masked;
    for (const catalog::Policy& policy : policies.list) {
      if (policy.kind == catalog::PolicyKind::kColumnMask) masked.insert(policy.column_name);
    }
    all.push_back({query.objects.at(i).name, policies.HidesRows(),
                   std::vector(masked.begin(), masked.end())});
  }
  if (all.empty()) return {};
  return all;
}

QueryWrite WriteReply(const write::WriteResult& result, const std::string& mode) {
  Written written{result.object.name, result.write.rows};
  for (const iceberg::Field& field : result.write.update.fields)
    written.columns.push_back({field.name, field.type.ToString()});
  return {std::move(written), std::string(catalog::KindName(result.object.kind)),
          !result.object.Exists(), mode, result.write.warnings};
}

QueryPreview Preview(const Call& call, const PreviewRequest& request) {
  return WithQuery(request.query, [&](const std::string& sql) {
    const ScopedQuery query(call, request.scope, sql);
    QueryPreview preview = PreviewOf(call, query.rows(), request.limit);
    if (!query.binder().notes().empty()) preview.notes = query.binder().notes();
    return preview;
  });
}

ResponseOf<ExportedRows> ExportQuery(const Call& call, const ExportQueryRequest& request) {
  const query::ExportOptions options{query::ParseResultFormat(request.format),
                                     request.escape_formulas};
  return WithQuery(request.query, [&](const std::string& sql) {
    const ScopedQuery query(call, request.scope, sql);
    engine::RefuseRenamedDuplicates(query.rows().sql, query.rows().columns, call.engine,
                                    call.cancel);
    ResponseOf<ExportedRows> exported = ExportOf(call, query.rows(), options);
    if (!query.binder().notes().empty()) exported.body.notes = query.binder().notes();
    return exported;
  });
}

void RequireStorable(const Call& call, const ScopedQuery& query, write::WriteMode mode) {
  if (!query.rows().by_user) {
    throw Error(ErrorKind::kQuery, "`DESCRIBE` and `EXPLAIN` can't be stored",
                "save the result with `--out`");
  }
  if (mode == write::WriteMode::kView && query.binder().has_used_extras()) {
    throw Error(
        ErrorKind::kQuery,
        "a view can't read a file or `information_schema`, or have a PIVOT without its values",
        "store it as a table");
  }
  const auto has_policies = [&](db::Transaction& tx) {
    return !catalog::ListPolicies(tx, call.environment).empty();
  };
  if (query.binder().has_pivoted() && call.database.Read(has_policies)) {
    throw Error(ErrorKind::kQuery,
                "this PIVOT would store values as the names of columns, which no row filter or "
                "mask can hide",
                "list the values, as in `ON k IN ('a', 'b')`");
  }
}

QueryWrite Write(const Call& call, const WriteRequest& request) {
  return WithQuery(request.query, [&](const std::string& sql) {
    const write::WriteMode mode = write::ParseWriteMode(*request.mode);
    std::optional<ScopedQuery> query(std::in_place, call, request.scope, sql);
    const engine::Definitions definitions = query->binder().definitions();
    const bool is_plain = !query->binder().has_used_extras();
    RequireStorable(call, *query, mode);
    bool is_retry = false;
    const auto bind = [&](const catalog::Object& target) {
      // A source whose rows are corrected by hand must still know each row's file.
      const bool keeps_file =
          mode == write::WriteMode::kAppend ||
          (mode == write::WriteMode::kReplace && query::IsSourceTable(call.store, target));
      if (keeps_file && is_plain) return query::BindKeepingFile(call, target, sql, definitions, {});
      // A query that reads its own target must not read an older version than the one it replaces.
      const auto is_outdated = [&](const catalog::Object& read) {
        return read.id == target.id && read.version != target.version;
      };
      if (std::exchange(is_retry, true) || std::ranges::any_of(query->rows().objects, is_outdated))
        query.emplace(call, request.scope, sql);
      return query->rows();
    };
    const bool stands_alone = definitions.variables.empty() && definitions.macros.empty() &&
                              definitions.whole_names.empty();
    const std::string view_sql = stands_alone || mode != write::WriteMode::kView
                                     ? sql
                                     : engine::ViewSql(sql, definitions, call.engine, call.cancel);
    QueryWrite reply =
        WriteReply(write::WriteNow(call, catalog::UnquoteName(request.into), mode, bind, view_sql),
                   *request.mode);
    std::ranges::copy(query->binder().notes(), std::back_inserter(reply.warnings));
    return reply;
  });
}

ingest::ReadOptions ReadOptionsOf(const LoadRequest& request) {
  ingest::ReadOptions options;
  if (!request.choices.is_null()) options.choices = request.choices;
  for (const auto& [key, values] : options.choices) ingest::CheckChoice(key, values);
  if (request.columns) options.columns = ingest::ParseColumnsFlag(*request.columns);
  return options;
}

FileLoad Load(const Call& call, const LoadRequest& request) {
  const write::WriteMode mode = write::ParseWriteMode(*request.mode);
  if (mode == write::WriteMode::kView) {
    throw Error(ErrorKind::kUsage, "a file can't be loaded as a view",
                "the modes are create, replace and append");
  }
  ingest::DataFile file{call.request.upload, request.file, ReadOptionsOf(request)};
  file.is_private_copy = call.request.is_from_wire;
  if (call.request.is_from_wire && !call.caller.is_local)
    file.max_unpacked_bytes = call.settings.server_max_upload_bytes;
  const TempDir folder(call.scratch);
  std::vector<std::string> notes;
  std::optional<query::BoundQuery> rows;  // Read once: the file may be a pipe.
  const auto bind = [&](const catalog::Object& target) {
    if (rows) return *rows;
    if (mode == write::WriteMode::kAppend && target.Exists()) {
      file.table_columns = catalog::LoadMetadata(call.store, target).CurrentSchema().fields;
    }
    return *(rows = query::BindDataFile(call, file, folder.path(), notes));
  };
  try {
    const auto result = write::WriteNow(call, catalog::UnquoteName(request.table), mode, bind);
    return {WriteReply(result, *request.mode), notes};
  } catch (Error& error) {
    // No query of the user's failed here: their file is at fault.
    if (error.kind != ErrorKind::kQuery) throw;
    // The original hint suggests a cast, which a load has no query for.
    if (error.code == ErrorCode::kUnstorableType || error.code == ErrorCode::kUntypedColumn ||
        error.code == ErrorCode::kUnstorableValue) {
      error.hint = "give the column a type with `--columns NAME:TYPE`; `string` keeps any value";
    }
    throw Error(ErrorKind::kInvalid, error.location.value_or(Location{file.name}), error.message,
                error.hint);
  }
}

}  // namespace

QueryPreview PreviewOf(const Call& call, const query::BoundQuery& query,
                       std::optional<int64_t> most_rows) {
  const int64_t limit = most_rows.value_or(kPreviewRows);
  if (limit < 1 || limit > kMostPreviewRows)
    throw Error(ErrorKind::kUsage, fmt::format("`limit` must be from 1 to {}", kMostPreviewRows));
  auto rows = DecodeJson<decltype(QueryPreview::rows)>(query::PreviewRows(call, query, limit + 1));
  const bool truncated = std::ssize(rows) > limit;
  if (truncated) rows.pop_back();
  return {ResultColumns(query), std::move(rows), truncated, {}, RestrictionsOf(query)};
}

ResponseOf<ExportedRows> ExportOf(const Call& call, const query::BoundQuery& query,
                                  query::ExportOptions options) {
  const int64_t limit = call.settings.max_result_rows;
  if (call.request.is_from_wire && !call.caller.is_local)
    options.row_limit = std::min(limit, INT64_MAX / 2) + 1;
  ResponseOf<ExportedRows> response;
  response.download = response.folder.emplace(call.scratch).path() / "result";
  const int64_t rows = query::ExportRows(call, query, options, response.download);
  if (rows == options.row_limit) {
    throw Error(ErrorKind::kTooLarge, "the result has more than " + Count(limit, "row"),
                "narrow the query, store it with `--into` and use `lakana export`, or raise "
                "LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS");
  }
  response.body = {ResultColumns(query), rows};
  return response;
}

std::vector<Operation> QueryOperations() {
  const Needs submit = Somewhere(access::Right::kSubmitQuery).AlsoForTasks();
  return {
      {kQueriesPreview, "POST /environments/{environment}/queries/preview", submit, Preview},
      {kQueriesExport, "POST /environments/{environment}/queries/export", submit, ExportQuery,
       kDownloads},
      {kQueriesWrite, "POST /environments/{environment}/queries/write", submit, Write},
      {kTablesLoad, "POST /environments/{environment}/tables/{table}/load",
       ToWrite("table").AlsoForTasks(), Load, Transfer{Upload::kFile}},
  };
}

}  // namespace lakana::api
