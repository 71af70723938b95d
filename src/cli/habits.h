// What people type out of habit: the usual verbs, short options, and the words of other tools.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "cli/command.h"

namespace lakana::cli {

struct HelpSection {
  const char* title;
  std::vector<std::string> commands;
};

// Returns the section of the help that lists the command, or the group that it belongs to.
const HelpSection& SectionOf(const Command& command);
// Commands sort by this, with the everyday ones first.
std::pair<std::size_t, std::size_t> PlaceInHelp(const Command& command);

// Returns the verbs that may stand for the command's own, such as `show` for `get`.
std::vector<std::string> OtherVerbsOf(const Command& command);

// Returns `-s` for `--select`, or "".
std::string ShortFormOf(const std::string& option);

// Both return what the user probably meant by a word that isn't among the `known`, or "".
std::string HintForCommand(const std::string& word, const std::vector<std::string>& known,
                           bool is_first);
std::string HintForOption(const std::string& word, const std::vector<std::string>& known);

}  // namespace lakana::cli
