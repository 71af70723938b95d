#include "api/resources/query_scope.h"

#include <algorithm>

#include "api/resources/resources.h"
#include "base/hash.h"
#include "base/text.h"
#include "deploy/deploys.h"
#include "engine/sql/tokens.h"
#include "project/read/readers.h"
#include "records/code_store.h"

namespace lakana::api {
namespace {

project::Manifest ManifestOfFiles(const Call& call, const QueryScope& scope) {
  project::Manifest manifest;
  manifest.search_path = scope.search_path;
  project::Tree tree;
  for (const auto& [path, text] : scope.project_files.items()) {
    if (!text.is_string()) throw Error(ErrorKind::kUsage, "each of `project_files` must be text");
    const auto& bytes = text.get_ref<const std::string&>();
    project::CheckTextSize(path, bytes.size());
    tree.files[path] = {manifest.files[path] = Sha256(bytes), bytes};
  }
  if (!tree.files.contains(project::kConfigFile)) return manifest;
  const std::string section = deploy::SectionOf(call, tree);
  project::Findings findings;
  const project::Config config = project::ReadConfig(
      tree.Read(project::kConfigFile), section.empty() ? call.environment.name : section,
      call.settings, findings);
  manifest.variables = config.variables;
  const std::vector<secrets::Index> no_indexes;
  project::ReadMacros({tree, config, call.settings, nullptr, call.engine, call.cancel, no_indexes},
                      manifest, findings);
  if (!findings.errors.empty()) throw Error(findings.errors.front());
  return manifest;
}

project::Manifest ManifestOfDeployment(const Call& call) {
  std::vector<std::string> hashes;
  bool sees_macros = false;
  call.database.Read([&](db::Transaction& tx) {
    if (!call.Guard(tx).MayOnEnvironment(access::Right::kReadEnvironment)) return;
    sees_macros = MayReadCode(tx, call);
    for (const records::Deployment& deployment : records::ListDeployments(tx, call)) {
      if (deployment.current) hashes.push_back(deployment.current->manifest_hash);
    }
  });
  project::Manifest manifest;
  try {
    if (hashes.size() == 1) manifest = records::LoadManifest(call.store, hashes.front());
  } catch (const Error& error) {
    // A damaged deploy mustn't keep anyone from reading tables.
    if (error.kind != ErrorKind::kCorrupt && error.kind != ErrorKind::kNotFound) throw;
  }
  // A plan, an error or a stored view would show a macro's body.
  if (!sees_macros) manifest.macros.clear();
  return manifest;
}

// Only the tables that the caller can see are found, so a short name reveals nothing.
engine::WholeNames FindWholeNames(const Call& call, const project::Manifest& manifest,
                                  const QueryScope& scope, const engine::TokenizedSql& sql) {
  if (manifest.search_path.empty() && scope.asset.empty()) return {};
  const std::vector<catalog::Object> visible =
      call.database.Read([&](db::Transaction& tx) { return call.Guard(tx).VisibleObjects(); });
  // Any word may be a table's name. The parser asks only for those that are.
  engine::ParsedQuery words;
  for (size_t i = 0; i < sql.tokens.size(); ++i) words.tables.push_back({sql.Name(i)});
  return project::TableSearch({.search_path = manifest.search_path}, visible)
      .Resolve(scope.asset, words);
}

}  // namespace

ScopedQuery::ScopedQuery(const Call& call, const QueryScope& scope, const std::string& statement) {
  const auto bind = [&](const project::Manifest& manifest) {
    engine::Definitions definitions =
        manifest.Definitions(FindWholeNames(call, manifest, scope, engine::Tokenize(statement)));
    // A file might be a table's, so only the owner of an embedded instance may read one.
    definitions.reads_files =
        !call.request.is_from_wire && !call.caller.task && !call.request.act_as;
    rows_ = binder_.emplace(call, std::move(definitions)).Bind(statement);
  };
  if (scope.project_files.is_object()) {
    bind(ManifestOfFiles(call, scope));
    return;
  }
  // Most queries need no project, and a large manifest takes longer to read than they do to run.
  try {
    bind({});
  } catch (const Error& error) {
    using enum ErrorKind;
    if (error.kind != kQuery && error.kind != kNotFound && error.kind != kForbidden) throw;
    const project::Manifest deployed = ManifestOfDeployment(call);
    if (deployed.variables.empty() && deployed.macros.empty() && deployed.search_path.empty())
      throw;
    bind(deployed);
  }
}

}  // namespace lakana::api
