// The files of a project that a command makes.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace lakana::cli {

// Each file's content, by its path in the project.
using NewFiles = std::map<std::string, std::string>;

NewFiles EmptyProject(const std::filesystem::path& root);
NewFiles SampleProject(const std::filesystem::path& root);

// Overwrites nothing, and returns the paths that it wrote.
std::vector<std::string> WriteProject(const std::filesystem::path& root, const NewFiles& files);

}  // namespace lakana::cli
