// What an import couldn't carry over exactly, by file.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/json_fwd.h"

namespace lakana::dbt {

inline constexpr const char* kReportFile = "IMPORT.md";

class Report {
 public:
  // Something was left out, frozen or guessed, so a person must look at it.
  void NeedsPerson(std::string file, std::string text) {
    notes_.insert({true, std::move(file), std::move(text)});
  }
  // Something was carried over, but is written differently or differs in a rare case.
  void Changed(std::string file, std::string text) {
    notes_.insert({false, std::move(file), std::move(text)});
  }

  std::int64_t CountNeedsPerson() const;
  std::string Markdown(const std::string& project) const;
  // Returns one line for each note that needs a person, after a line for its file.
  std::string Summary() const;
  Json ToJson() const;

 private:
  struct Note {
    bool needs_person = false;
    std::string file;
    std::string text;

    auto operator<=>(const Note& other) const = default;
  };

  std::set<Note> notes_;
};

}  // namespace lakana::dbt
