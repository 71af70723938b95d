#include "lsp/state/server_tables.h"

#include "api/messages/tables.h"
#include "base/text.h"
#include "catalog/descriptions.h"
#include "engine/plan/column_flow.h"
#include "query/files.h"
#include "write/write_modes.h"

namespace lakana::lsp {
namespace {

// Reads what Type::ToString wrote. A view may have a type that no table holds, which becomes text.
iceberg::Type TypeFromText(std::string_view text) {
  const size_t open = text.find('<');
  if (open == kNoPosition || !text.ends_with('>'))
    return iceberg::ParsePrimitive(text).value_or(iceberg::Type());
  const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
  iceberg::Type type;
  const auto add = [&](std::string name, std::string_view its_type) {
    type.fields.push_back({0, std::move(name), TypeFromText(Trim(its_type))});
  };
  if (text.starts_with("list<")) {
    type.id = iceberg::TypeId::kList;
    add("element", inside);
    return type;
  }
  const bool is_map = text.starts_with("map<");
  type.id = is_map ? iceberg::TypeId::kMap : iceberg::TypeId::kStruct;
  int depth = 0;
  for (size_t begin = 0, at = 0; at <= inside.size(); ++at) {
    const char c = at < inside.size() ? inside[at] : ',';
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (c != ',' || depth != 0) continue;
    const std::string_view part = Trim(inside.substr(begin, at - begin));
    if (is_map) {
      add(type.fields.empty() ? "key" : "value", part);
    } else {
      add(std::string(part.substr(0, part.find(':'))), part.substr(part.find(':') + 1));
    }
    begin = at + 1;
  }
  return type;
}

}  // namespace

Json ServerTables::Ask(std::string_view operation, const Json& parameters) const {
  constexpr int64_t kPatienceSeconds = 10;
  const Cancellation patience(&scratch_.cancel, kPatienceSeconds);
  api::Request request;
  request.parameters = parameters;
  request.environment = scratch_.environment.name;
  return server::InvokeRemote(remote_, api::FindOperation(operation), request, patience).body;
}

void ServerTables::List() {
  const auto listed =
      DecodeJson<std::vector<api::TableSummary>>(Ask(api::kTablesList.name, Json::object()));
  std::map<std::string, Entry> gone = std::exchange(tables_, {});
  for (const api::TableSummary& table : listed) {
    tables_.insert(gone.extract(table.name));
    Entry& entry = tables_[table.name];
    if (entry.version.empty() || entry.version != table.metadata_location) entry.is_current = false;
    entry.version = table.metadata_location;
  }
  for (auto& [name, entry] : gone) Replace(name, entry, {});
}

void ServerTables::Fetch(const std::function<bool(const std::string&)>& wanted) {
  for (auto& [name, entry] : tables_) {
    if (entry.is_current || !wanted(name)) continue;
    try {
      FetchOne(name, entry);
    } catch (const Error& error) {
      if (TraitsOf(error.kind).is_transient || error.kind == ErrorKind::kTimeout) throw;
      scratch_.cancel.Check();
      Replace(name, entry, {});  // The compiler says that the user can read no such table.
    }
    entry.is_current = true;
  }
}

void ServerTables::FetchOne(const std::string& name, Entry& entry) {
  const auto table = DecodeJson<api::Table>(Ask(api::kTablesGet.name, {{"name", name}}));
  std::vector<iceberg::Field> fields;
  fields.reserve(table.columns.size());
  for (const api::DescribedColumn& column : table.columns)
    fields.push_back({0, column.name, TypeFromText(column.type)});
  Replace(name, entry, std::move(fields));
  scratch_.database.Write(
      [&](db::Transaction& tx) {
        const auto object = catalog::FindObject(tx, scratch_.environment, name);
        if (!object) return;
        catalog::SetUserText(tx, *object, "", std::string(table.summary.description));
        for (const api::DescribedColumn& column : table.columns)
          catalog::SetUserText(tx, *object, column.name, std::string(column.description));
      },
      db::Durability::kRelaxed);
}

void ServerTables::Replace(const std::string& name, Entry& entry,
                           std::vector<iceberg::Field> fields) {
  if (fields == entry.fields) return;
  has_changed_ = true;
  entry.fields.clear();
  scratch_.database.Write(
      [&](db::Transaction& tx) {
        if (const auto old = catalog::FindObject(tx, scratch_.environment, name))
          catalog::DropObject(tx, scratch_.caller, scratch_.environment, *old);
      },
      db::Durability::kRelaxed);
  if (fields.empty()) return;
  write::WriteNow(scratch_, name, write::WriteMode::kCreate, [&](const catalog::Object&) {
    return query::BindFiles(scratch_, engine::StandIn(fields));
  });
  entry.fields = std::move(fields);
}

std::vector<std::string> ServerTables::Names() const {
  std::vector<std::string> names;
  names.reserve(tables_.size());
  for (const auto& [name, entry] : tables_) names.push_back(name);
  return names;
}

}  // namespace lakana::lsp
