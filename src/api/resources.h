// The operations of each resource, and the JSON that several of them share. Private to this folder.
#pragma once

#include <vector>

#include "api/operation.h"
#include "run/deploys.h"

namespace lakana::api {

std::vector<Operation> ArtifactOperations();
std::vector<Operation> DeployOperations();
std::vector<Operation> EnvironmentOperations();
std::vector<Operation> NamespaceOperations();
std::vector<Operation> QueryOperations();
std::vector<Operation> RunOperations();
std::vector<Operation> SecretOperations();  // And those of package indexes.
std::vector<Operation> StatusOperations();
std::vector<Operation> TableOperations();

Json ErrorsToJson(const std::vector<Error>& errors);
Json DeployToJson(const Call& call, const std::string& project, const run::DeployResult& result);

// Compiles the uploaded project. `remember` keeps its large files' hashes for the next time.
run::Candidate CompileUpload(const Call& call, bool remember);

}  // namespace lakana::api
