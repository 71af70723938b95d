#include "query/bind.h"

#include <deque>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/table_files.h"
#include "engine/substitution.h"
#include "query/policies.h"
#include "query/time_travel.h"

namespace lakana::query {
namespace {

// Resolves names in one snapshot of the database, and then turns them into SELECTs.
class Resolver {
 public:
  // A query, unlike a run, needs SUBMIT_QUERY on what it names.
  explicit Resolver(const Context& context, bool is_query = false)
      : context_(context), is_query_(is_query) {}

  // Takes these in the place of the catalog's.
  void Recall(const std::vector<catalog::Object>& objects) { recalled_ = &objects; }

  // `fail` is given the index of the name at fault, and may add to the error.
  void Pin(const std::vector<std::string>& names, const std::function<void(size_t, Error&)>& fail) {
    if (names.empty()) return;
    context_.database.Read([&](db::Transaction& tx) {
      for (size_t i = 0; i < names.size(); ++i) {
        try {
          const catalog::Guard guard = context_.Guard(tx);
          guard.RequireOnObject(access::Right::kReadTable, names[i]);
          if (is_query_) guard.RequireOnObject(access::Right::kSubmitQuery, names[i]);
          PinOne(tx, names[i], 0);
          pinned_.at(FoldName(names[i])).named = true;
        } catch (Error& error) {
          fail(i, error);
          throw;
        }
      }
    });
  }

  engine::SplicedSql Splice(const engine::ParsedQuery& query) {
    std::vector<std::string> selects;
    std::vector<const engine::SplicedSql*> parts;
    size_t bytes = 0;
    for (const engine::TableReference& table : query.tables) {
      parts.push_back(table.at ? &SelectPast(query, table) : &Select(table.name));
      bytes += selects.emplace_back(parts.back()->text()).size();
      if (bytes > kMaxExpandedBytes) {
        throw Error(ErrorKind::kTooLarge,
                    "with its views and files written out, the query passes 64 MiB",
                    "make a table of a view that it reads many times");
      }
    }
    engine::SplicedSql sql(query, selects);
    for (const engine::SplicedSql* part : parts) sql.Include(*part);
    return sql;
  }

  const engine::SplicedSql& Select(const std::string& name) {
    Pinned& pinned = pinned_.at(FoldName(name));
    if (!pinned.select.text().empty()) return pinned.select;
    const catalog::Object& object = pinned.object;
    // A policy on what has become a view refuses the read.
    if (!object.IsView() || pinned.policies.Any())
      return pinned.select = SelectTable(context_, object, pinned.policies);
    try {
      return pinned.select =
                 Splice(engine::ParseView(object.view_sql, context_.engine, context_.cancel));
    } catch (Error& error) {
      error.offset.reset();  // It is one into the view's SQL.
      throw;
    }
  }

  std::vector<catalog::InputVersion> Versions() const {
    std::vector<catalog::InputVersion> versions;
    versions.reserve(pinned_.size());
    for (const auto& [key, pinned] : pinned_)
      versions.push_back(
          {pinned.object.id, pinned.object.version, pinned.policies.Hash(), !pinned.named});
    return versions;
  }

  std::vector<catalog::Object> Objects() const {
    std::vector<catalog::Object> objects;
    objects.reserve(pinned_.size());
    for (const auto& [key, pinned] : pinned_) objects.push_back(pinned.object);
    return objects;
  }

 private:
  struct Pinned {
    catalog::Object object;
    bool whole = false;  // Until then we are beneath it.
    bool named = false;  // Else only a view reads it.
    catalog::CallerPolicies policies;
    engine::SplicedSql select;
  };

  const engine::SplicedSql& SelectPast(const engine::ParsedQuery& query,
                                       const engine::TableReference& table) {
    const Pinned& pinned = pinned_.at(FoldName(table.name));
    try {
      const Moment moment = MomentOf(context_, query, table.at.value());
      return past_.emplace_back(SelectAt(context_, pinned.object, pinned.policies, moment));
    } catch (Error& error) {
      if (!error.offset) error.offset = table.begin;
      throw;
    }
  }

  std::optional<catalog::Object> Find(db::Transaction& tx, const std::string& name) const {
    if (recalled_ == nullptr) return context_.Find(tx, name);
    for (const catalog::Object& object : *recalled_) {
      if (FoldName(object.name) == FoldName(name)) return object;
    }
    return std::nullopt;
  }

  void PinOne(db::Transaction& tx, const std::string& name, size_t depth) {
    if (const auto found = pinned_.find(FoldName(name)); found != pinned_.end()) {
      if (found->second.whole) return;
      throw Error(ErrorKind::kQuery, fmt::format("the view `{}` reads itself", name));
    }
    if (depth > kMaxViewDepth) {
      throw Error(ErrorKind::kQuery,
                  fmt::format("views nest over {} deep at `{}`", kMaxViewDepth, name),
                  "make a table of one of them");
    }
    auto object = Find(tx, name);
    if (!object || object->IsArtifact())  // This says why it can't be read.
      object = catalog::GetObject(tx, context_.caller, context_.environment, name);
    if (object->IsView() && object->view_sql.empty()) {
      throw Error(
          ErrorKind::kQuery,
          fmt::format("another engine made the view `{}`, with no SQL in DuckDB's dialect", name),
          "the same text can mean something else here; make a view of your own");
    }
    Pinned& pinned = pinned_[FoldName(name)] = {std::move(*object)};
    pinned.policies = catalog::PoliciesFor(tx, context_.caller, pinned.object);
    for (const std::string& input : pinned.object.view_inputs) {
      context_.Guard(tx).RequireBeneathView(input, name);
      if (!Find(tx, input)) {
        throw Error(ErrorKind::kNotFound,
                    fmt::format("the view `{}` reads `{}`, which no longer exists", name, input),
                    "make that table again, or change the view");
      }
      PinOne(tx, input, depth + 1);
    }
    pinned.whole = true;
  }

  const Context& context_;
  bool is_query_;
  const std::vector<catalog::Object>* recalled_ = nullptr;
  std::map<std::string, Pinned> pinned_;
  std::deque<engine::SplicedSql> past_;
};

}  // namespace

BoundQuery Bind(const Context& context, std::string_view sql,
                const engine::Definitions& definitions) {
  const engine::ParsedQuery parsed =
      engine::ParseQuery(sql, context.engine, context.cancel, definitions);
  BoundQuery query{.ordered = parsed.ordered, .by_user = true};
  for (const engine::TableReference& table : parsed.tables) query.names.push_back(table.name);
  Resolver resolver(context, !context.caller.task);
  resolver.Pin(query.names, [&](size_t i, Error& error) { error.offset = parsed.tables[i].begin; });
  query.sql = resolver.Splice(parsed);
  query.columns = query.sql.Describe(context.engine, context.cancel);
  query.inputs = resolver.Versions();
  query.objects = resolver.Objects();
  return query;
}

BoundQuery BindAsOf(const Context& context, const std::string& view_sql,
                    const std::vector<catalog::Object>& objects) {
  const engine::ParsedQuery parsed = engine::ParseView(view_sql, context.engine, context.cancel);
  BoundQuery query{.ordered = parsed.ordered, .by_user = true};
  for (const engine::TableReference& table : parsed.tables) query.names.push_back(table.name);
  Resolver resolver(context);
  resolver.Recall(objects);
  resolver.Pin(query.names, [](size_t, Error&) {});
  query.sql = resolver.Splice(parsed);
  query.columns = query.sql.Describe(context.engine, context.cancel);
  return query;
}

std::vector<BoundQuery> BindTables(const Context& context, const std::vector<std::string>& names) {
  Resolver resolver(context);
  resolver.Pin(names, [](size_t, Error&) {});
  std::vector<BoundQuery> queries;
  for (const std::string& name : names) {
    BoundQuery& query = queries.emplace_back(BoundQuery{.sql = resolver.Select(name)});
    query.columns = query.sql.Describe(context.engine, context.cancel);
    query.names = {name};
    query.inputs = resolver.Versions();
  }
  return queries;
}

BoundQuery BindFiles(const Context& context, std::string select) {
  BoundQuery query{.sql = engine::SplicedSql(std::move(select)), .ordered = false};
  query.columns = query.sql.Describe(context.engine, context.cancel);
  return query;
}

void LocateError(Error& error, const std::string& path, std::string_view text, size_t start) {
  if (error.offset && !error.location)
    error.location = Location::At(path, text, start + *error.offset);
  error.offset.reset();
}

}  // namespace lakana::query
