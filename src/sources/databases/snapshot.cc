#include "sources/databases/snapshot.h"

#include <exception>
#include <thread>

#include <fmt/format.h>

#include "base/paths.h"
#include "base/settings.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/pipe/row_pipe.h"
#include "engine/types/table_types.h"
#include "query/context.h"
#include "secrets/redactor.h"
#include "secrets/vault.h"
#include "sources/databases/address.h"

namespace lakana::sources {
namespace {

// Listing the file applies the rules for all of sources' files.
fs::path FindSqliteFile(const query::Context& context, const std::string& path,
                        const Reach& reach) {
  const Pattern pattern(path);
  if (pattern.IsInS3()) {
    throw Error(ErrorKind::kInvalid, "a SQLite file can't be read in S3",
                "copy it to a local folder");
  }
  const std::vector<ListedFile> files = OpenFileSet(pattern, reach)->List(context.cancel).files;
  if (files.size() == 1) return ResolveLinks(reach.project / files[0].name);
  if (files.empty())
    throw Error(ErrorKind::kNotFound, fmt::format("no file matches `{}`", path), "check the path");
  throw Error(ErrorKind::kInvalid,
              fmt::format("{} match `{}`", Count(std::ssize(files), "file"), path),
              "name one SQLite file, and give each of the others a source of its own");
}

}  // namespace

Snapshot::Snapshot(const query::Context& context) : context_(context), stop_(&context.cancel) {}

void Snapshot::Read(const query::Context& context, const Connection& connection, const Reach& reach,
                    const std::function<void(Snapshot&)>& use) {
  Snapshot snapshot(context);
  if (connection.secret.empty()) {
    snapshot.database_ =
        OpenSqlite(FindSqliteFile(context, connection.file, reach), snapshot.stop_);
    return use(snapshot);
  }
  context.database.Read([&](db::Transaction& tx) {
    context.Guard(tx).RequireOnEnvironment(access::Right::kUseSecret);
  });
  const std::string url =
      secrets::Vault(context.database, context.key_file)
          .RevealToTask(connection.secret, {context.environment.id, context.environment.name});
  Address address = Address::Parse(url, connection.secret);
  try {
    address.Restrict(context.settings.source_hosts, reach.needs_roots);
    const auto open = address.system == Address::System::kPostgres ? OpenPostgres : OpenMysql;
    snapshot.database_ = open(address, snapshot.stop_);
    use(snapshot);
  } catch (Error& error) {
    address.after_password.push_back(address.password);
    for (const std::string& text : address.after_password) {
      if (!text.empty()) secrets::Redactor({{"password", text}}).Redact(error);
    }
    throw;
  }
}

std::vector<RemoteColumn> Snapshot::Describe(const Relation& relation) {
  std::vector<RemoteColumn> columns = database_->Describe(relation);
  if (columns.empty())
    throw Error(ErrorKind::kQuery, "it has no columns", "a `query` must be a SELECT");
  std::vector<engine::Column> names;
  for (RemoteColumn& column : columns) {
    column.type = column.natural;
    names.push_back({column.name});
  }
  engine::RefuseDuplicateColumns(names);
  return columns;
}

int64_t Snapshot::Stream(const Selection& selection, const Log& log,
                         const std::function<void(const query::BoundQuery&)>& consume) {
  constexpr std::chrono::seconds kProgressEvery{5};
  auto reported_at = SteadyClock::now();
  const TempDir folder(context_.scratch);
  Cancellation is_unread(&stop_);
  engine::RowPipe pipe(FieldsOf(selection.columns), folder.path(), is_unread, [&](int64_t rows) {
    if (SteadyClock::now() < reported_at + kProgressEvery) return;
    reported_at = SteadyClock::now();
    log(fmt::format("read {} so far\n", Count(rows, "row")));
  });
  int64_t rows = 0;
  std::exception_ptr read_failure;
  std::jthread reader([&] {
    try {
      database_->Read(selection, pipe);
      rows = pipe.Finish();
    } catch (...) {
      if (!stop_.Stopped()) read_failure = std::current_exception();
      pipe.Break();
    }
  });
  try {
    consume(query::BindFiles(context_, pipe.Select()));
  } catch (...) {
    stop_.Cancel();
    reader.join();
    context_.cancel.Check();
    if (read_failure) std::rethrow_exception(read_failure);
    throw;
  }
  is_unread.Cancel();
  reader.join();
  context_.cancel.Check();
  if (read_failure) throw Error(ErrorKind::kInternal, "a write didn't read all of a source's rows");
  return rows;
}

std::vector<iceberg::Field> FieldsOf(const std::vector<RemoteColumn>& columns) {
  std::vector<iceberg::Field> fields;
  fields.reserve(columns.size());
  for (const RemoteColumn& column : columns) fields.push_back({0, column.name, column.type});
  return fields;
}

}  // namespace lakana::sources
