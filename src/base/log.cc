#include "base/log.h"

#include <atomic>
#include <cstdio>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana {
namespace {

std::atomic<bool> g_verbose = false;

void Write(std::string_view level, std::string_view message) {
  std::fputs(fmt::format("{}: {}\n", level, EscapeControls(message, true)).c_str(), stderr);
}

}  // namespace

void SetVerbose(bool verbose) { g_verbose = verbose; }

bool Verbose() { return g_verbose; }

void LogDebug(std::string_view message) {
  if (g_verbose) Write("debug", message);
}

void LogWarning(std::string_view message) { Write("warning", message); }

}  // namespace lakana
