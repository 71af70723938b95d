// How the columns of tables and views come from their inputs'. It is worked out when it is asked
// for, from the code that last built each one and its inputs' columns as they are now.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/texts.h"
#include "engine/column_flow.h"
#include "project/inferred_schemas.h"
#include "run/last_build.h"

namespace lakana::run {

struct Trace {
  // By Origin::input. They may include some that the caller can't read.
  std::vector<const catalog::Object*> inputs;
  // Those that could be told: all of a query's, or what a Python asset declares, or none.
  std::vector<engine::ColumnFlow> columns;
  bool complete = false;  // Whether those are all of its columns.

  const engine::ColumnFlow* Find(const std::string& column) const;
};

// Remembers what it found. Not thread-safe.
class ColumnTracer {
 public:
  explicit ColumnTracer(const query::Context& context);

  // REQUIRES: the caller may read `object`.
  const Trace& Of(const catalog::Object& object);
  // Gives each column without a description that of the column that it passes on unchanged.
  void InheritDescriptions(const std::string& name, catalog::Texts& texts);

  const catalog::Object* FindById(const std::string& id) const;
  bool MayRead(const catalog::Object& object);

 private:
  struct Facts {
    bool readable = false;
    std::optional<LastBuild> build;
    std::map<std::string, std::string> descriptions;
    std::optional<Trace> trace;
    std::optional<bool> described_above;
    std::optional<bool> readable_beneath;
    std::map<std::string, std::string> inherited;  // Or its own, by folded name.
  };

  Facts& FactsOf(const catalog::Object& object);
  Trace TraceObject(const catalog::Object& object);
  Trace TraceQuery(const engine::ParsedQuery& query, const LastBuild* build);
  Trace Declared(const catalog::Object& table, const project::Asset& asset,
                 const LastBuild& build) const;
  const catalog::Object* Input(const std::string& name, const LastBuild* build) const;
  bool MayReadBeneath(const catalog::Object& view);
  std::vector<const catalog::Object*> ReadableInputs(const catalog::Object& object);
  bool DescribedAbove(const catalog::Object& object);
  std::string Description(const catalog::Object& object, const std::string& column);

  const query::Context& context_;
  const std::vector<catalog::Object> objects_;
  project::InferredSchemas schemas_;
  Manifests manifests_;
  std::map<std::string, const catalog::Object*> by_id_;
  std::map<std::string, Facts> facts_;  // By id.
};

}  // namespace lakana::run
