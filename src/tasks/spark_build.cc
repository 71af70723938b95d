// Spark reads under one token, which sees no write of the attempt's. Once its result's columns are
// known, it gets another, and appends to an empty staged table that has the real one's folder,
// column ids and partitioning. Those files then make one ordinary commit.
// The other side is sdk/lakana_worker/spark.py.
#include "tasks/spark_build.h"

#include <sys/socket.h>

#include <array>
#include <exception>

#include <fmt/format.h>

#include "access/tokens.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/scan.h"
#include "engine/types/table_types.h"
#include "iceberg/uuid_columns.h"
#include "platform/sockets.h"
#include "project/spark/spark_assets.h"
#include "project/spark/spark_file_column.h"
#include "project/spark/spark_literals.h"
#include "project/spark/spark_uuids.h"
#include "query/file_column.h"
#include "query/policies.h"
#include "records/code_store.h"
#include "storage/aws_config.h"
#include "tasks/attempt_writes.h"
#include "tasks/catalog_port.h"
#include "tasks/python_build.h"
#include "tasks/run_principal.h"
#include "write/table_write.h"

namespace lakana::tasks {
namespace {

constexpr std::string_view kScheme = "sc://";
constexpr size_t kLongestMessage = 16 << 20;

void CheckSettings(const query::Context& context) {
  const std::string& remote = context.settings.spark_remote;
  if (!remote.starts_with(kScheme)) {
    throw Error(ErrorKind::kFailed,
                remote.empty() ? "the asset runs on Spark, but LAKANA_SPARK__REMOTE isn't set"
                               : "LAKANA_SPARK__REMOTE must start with sc://",
                "where the worker runs, set it to a Spark Connect server, as in `sc://HOST:15002`");
  }
  const std::string address = AsciiLower(Split(remote.substr(kScheme.size()), '/').front());
  const std::string host = Split(address, ':').front();
  const bool is_here = host == "localhost" || host == "127.0.0.1" || address.starts_with("[::1]");
  if (!context.settings.server_url.empty() || (is_here && context.task_server != nullptr)) return;
  throw Error(ErrorKind::kFailed, "Spark is on another machine, and has no address for the catalog",
              "run `lakana server start` for this instance where Spark can reach it, and set "
              "LAKANA_RUN__SERVER_URL to its URL");
}

// Where the worker finds S3, for a cluster that has no settings of its own. Never a credential.
Json StorageOptions(const query::Context& context) {
  Json options = Json::object();
  if (!context.store.Location("key").starts_with("s3://")) return options;
  const storage::AwsConfig aws;
  const std::string& addressing = context.settings.s3_addressing;
  options["client.region"] = aws.region();
  if (!aws.s3().is_aws) options["s3.endpoint"] = aws.s3().Url();
  if (addressing == "path" || (addressing == "auto" && !aws.s3().is_aws))
    options["s3.path-style-access"] = "true";
  return options;
}

// A failure is ignored: the process is gone, and the reason is reported when it is waited for.
void Send(int socket, const Json& message) { SendAll(socket, DumpJson(message) + "\n"); }

std::optional<Json> Receive(int socket) {
  std::string line;
  std::array<char, 4096> buffer{};
  while (!line.ends_with('\n') && line.size() < kLongestMessage) {
    const ssize_t count = ::recv(socket, buffer.data(), buffer.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
    line.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return ParseJson(line, "the columns of Spark's result");
}

// Removes negative decimal bounds, as our own manifests do: some releases of Polars misread them
// and lose rows.
void DropNegativeDecimals(const std::vector<iceberg::Field>& fields,
                          std::map<int, std::string>& bounds) {
  for (const iceberg::Field& field : fields) {
    DropNegativeDecimals(field.type.fields, bounds);
    const auto bound = bounds.find(field.id);
    if (field.type.id == iceberg::TypeId::kDecimal && bound != bounds.end() &&
        !bound->second.empty() && static_cast<uint8_t>(bound->second.front()) >= 0x80) {
      bounds.erase(bound);
    }
  }
}

class SparkAttempt {
 public:
  SparkAttempt(const query::Context& context, const Build& build, const catalog::Object& target,
               const StageResult& stage)
      : context_(context), reader_(context), build_(build), target_(target), stage_(stage) {}

  write::StagedWrite Run(int64_t timeout_seconds) {
    std::optional<CatalogPort> port;
    url_ = context_.settings.server_url.empty() ? port.emplace(context_).url()
                                                : context_.settings.server_url;
    const TempDir folder(context_.scratch);
    try {
      std::ranges::copy(RunFunction(context_, build_, target_, timeout_seconds, folder.path(),
                                    [this](python::Task& task) { Adapt(task); }),
                        std::back_inserter(inputs_));
    } catch (Error& error) {
      if (error.location && error.location->line == 0 && error.location->path == asset().path)
        error.location.reset();
      if (error.kind == ErrorKind::kCancelled || !failure_) throw;
    }
    context_.database.Write(
        [&](db::Transaction& tx) {
          access::RevokeTaskToken(tx, *reader_.caller.task);
          access::RevokeTaskToken(tx, *writer_.task);
        },
        db::Durability::kRelaxed);
    const auto written = TakeAttemptWrite(context_);
    if (failure_) std::rethrow_exception(failure_);
    if (!plan_ || !written) throw Error(ErrorKind::kTransient, "Spark gave no result");
    return WithFilesOf(written->object, std::move(*plan_));
  }

 private:
  const project::Asset& asset() const { return build_.asset; }

  void Adapt(python::Task& task) {
    if (asset().Is<project::SqlAsset>()) task.files = {asset().path};
    if (task.serve_client)
      task.serve_client = [this](int socket) { (*context_.task_server)(reader_, socket); };
    task.prepare_spark = [this] { return Prepare(); };
    task.serve_spark = [this](int socket) {
      try {
        Send(socket, Order());
        if (const auto columns = Receive(socket)) Send(socket, StageBlankTable(*columns));
      } catch (...) {
        failure_ = std::current_exception();
      }
    };
  }

  void NoteInput(db::Transaction& tx, const project::Input& input) {
    const Location place{asset().path, input.line};
    context_.Guard(tx).RequireOnObject(access::Right::kReadTable, input.name);
    auto object = context_.Find(tx, input.name);
    if (!object) object = catalog::GetObject(tx, context_.caller, context_.environment, input.name);
    if (object->IsArtifact()) return;
    if (object->IsView()) throw project::ViewOnSpark(input.name, place);
    if (catalog::PoliciesFor(tx, context_.caller, *object).Any()) {
      throw Error(ErrorKind::kForbidden, place,
                  fmt::format("`{}` reads the input `{}` under a row filter or a mask, which can't "
                              "hold on Spark: it reads the table's files",
                              context_.caller.name, input.name),
                  "run as a principal that has no such policy, or let an asset without `engine` "
                  "copy the table first");
    }
    inputs_.push_back({object->id, object->version});
    objects_.push_back(*object);
    tables_.push_back({{"parameter", input.parameter}, {"name", input.name}});
  }

  void FindUuids() {
    for (size_t i = 0; i < objects_.size(); ++i) {
      const project::UuidView view{
          fmt::format("lakana_input_{}", i),
          iceberg::UuidColumns(catalog::LoadColumns(context_.store, objects_[i]).fields)};
      tables_[i]["view"] = view.name;
      tables_[i]["uuids"] = view.columns;
      if (!view.columns.empty()) uuid_views_[FoldName(objects_[i].name)] = view;
    }
  }

  // Looks up the inputs and issues the tokens. Returns the secrets to redact from logs.
  std::vector<std::string> Prepare() {
    context_.database.Read([&](db::Transaction& tx) {
      for (const project::Input& input : asset().inputs) NoteInput(tx, input);
    });
    FindUuids();
    context_.database.Write(
        [&](db::Transaction& tx) {
          context_.Guard(tx).RequireToWrite(asset().name);
          access::TaskScope scope = *context_.caller.task;
          scope.reads_only = true;
          read_token_ = IssueTaskToken(tx, context_, asset(), scope);
          reader_.caller = access::Authenticate(tx, read_token_);
          scope.reads_only = false;
          scope.inputs.clear();
          write_token_ = IssueTaskToken(tx, context_, asset(), scope);
          writer_ = access::Authenticate(tx, write_token_);
        },
        db::Durability::kRelaxed);
    std::vector<std::string> hidden = {read_token_, write_token_};
    for (const std::string& option : Split(context_.settings.spark_remote, ';')) {
      if (option.starts_with("token=")) hidden.push_back(option.substr(option.find('=') + 1));
    }
    return hidden;
  }

  // The front-matter becomes empty lines, so that Spark's line numbers are the file's.
  std::string Sql() const {
    if (!asset().Is<project::SqlAsset>()) return "";
    const std::string text = DecodeSource(
        records::LoadCode(context_.store, build_.manifest.files.at(asset().path)), asset().path);
    const std::string_view before = std::string_view(text).substr(0, asset().SqlOffset());
    std::string sql = text.substr(before.size());
    bool has_file_column = false;
    std::set<std::string> sources;
    for (const catalog::Object& object : objects_) {
      const iceberg::TableMetadata table = catalog::LoadMetadata(context_.store, object);
      has_file_column = has_file_column || query::HasFileColumn(table.CurrentSchema().fields);
      if (query::IsSourceTable(table)) sources.insert(FoldName(object.name));
    }
    if (has_file_column)
      sql = project::WithSparkFileColumn(std::move(sql), sources, context_.engine, context_.cancel);
    if (!uuid_views_.empty())
      sql = project::WithUuidViews(std::move(sql), uuid_views_, context_.engine, context_.cancel);
    return std::string(std::ranges::count(before, '\n'), '\n') +
           project::WithSparkLiterals(sql, build_.manifest.variables);
  }

  Json Order() const {
    return {{"remote", context_.settings.spark_remote},
            {"catalog_url", url_},
            {"environment", context_.environment.name},
            {"storage", StorageOptions(context_)},
            {"token", read_token_},
            {"asset", asset().name},
            {"run", build_.run_id},
            {"tables", tables_},
            {"sql", Sql()}};
  }

  // Describes the rows that an incremental accepts: those whose `key` is greater than `above`, or,
  // if `above` is null, those whose key isn't NULL.
  Json Filter() const {
    const std::optional<write::TakenRows>& taken = plan_->taken;
    if (!taken) return nullptr;
    Json filter = {{"key", taken->key}, {"above", nullptr}};
    if (taken->bound) {
      const std::string select = fmt::format("SELECT CAST({} AS VARCHAR)", *taken->bound);
      filter["above"] = context_.engine.Execute(select, context_.cancel).at(0).at(0);
    }
    return filter;
  }

  Json StageBlankTable(const Json& columns) {
    const std::vector<iceberg::Field> fields = iceberg::SchemaFromJson(columns).fields;
    plan_ = stage_(query::BindFiles(context_, engine::ScanFiles(fields, {})));
    catalog::Object blank = plan_->change ? plan_->change->object : target_;
    iceberg::TableMetadata table = catalog::LoadMetadata(context_.store, blank);
    std::set<int64_t> snapshots;
    for (const iceberg::Snapshot& snapshot : table.snapshots) snapshots.insert(snapshot.id);
    table.current_snapshot_id.reset();
    table.RemoveSnapshots(snapshots);
    catalog::OwnMetadata(context_.store, blank, table);
    table.metadata_log.clear();
    blank.metadata_key = catalog::PutMetadata(context_.store, blank, table);
    context_.store.Flush({blank.metadata_key});  // The server that Spark asks may be elsewhere.
    context_.database.Write(
        [&](db::Transaction& tx) {
          context_.Guard(tx).RequireToWrite(asset().name);
          catalog::Stage(tx, catalog::ScopeOf(writer_), {.object = blank}, false);
        },
        db::Durability::kRelaxed);
    return {{"token", write_token_}, {"filter", Filter()}};
  }

  // Stages the planned write again, with the files that Spark added to the table `written`.
  write::StagedWrite WithFilesOf(const catalog::Object& written, write::StagedWrite plan) const {
    storage::ObjectStore& store = context_.store;
    catalog::LiveFiles files = catalog::ListFiles(store, catalog::LoadMetadata(store, written));
    if (plan.change) plan.change->inputs = inputs_;
    if (files.data.empty()) return plan;
    write::TableWrite write(context_, target_);
    write.Prepare(plan.update, asset().partition_by);
    write.staged = std::move(plan);  // The plan already has the warnings that Prepare gives.
    write.staged.update.properties["engine-name"] = "spark";
    for (iceberg::ManifestEntry& entry : files.data) {
      DropNegativeDecimals(write.Fields(), entry.file.lower_bounds);
      DropNegativeDecimals(write.Fields(), entry.file.upper_bounds);
      write.Add({entry.file});
    }
    return write.StageStoredFiles(inputs_);
  }

  const query::Context& context_;
  query::Context reader_;  // The function's `Client()` also uses this context.
  const Build& build_;
  const catalog::Object& target_;
  const StageResult& stage_;
  access::Caller writer_;
  std::string url_;
  std::string read_token_;
  std::string write_token_;
  Json tables_ = Json::array();
  std::vector<catalog::Object> objects_;  // The catalog objects of `tables_`.
  std::map<std::string, project::UuidView> uuid_views_;
  std::vector<catalog::InputVersion> inputs_;
  // Both are set by the thread that talks to the runner, and read once it has ended.
  std::optional<write::StagedWrite> plan_;
  std::exception_ptr failure_;
};

}  // namespace

write::StagedWrite BuildOnSpark(const query::Context& context, const Build& build,
                                const catalog::Object& target, int64_t timeout_seconds,
                                const StageResult& stage) {
  CheckSettings(context);
  return SparkAttempt(context, build, target, stage).Run(timeout_seconds);
}

}  // namespace lakana::tasks
