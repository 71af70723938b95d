#include "dbt/report.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace lakana::dbt {

int64_t Report::CountNeedsPerson() const {
  return std::ranges::count(notes_, true, &Note::needs_person);
}

std::string Report::Markdown(const std::string& project) const {
  std::string text = fmt::format(
      "# The import of {}\n\n"
      "Each asset holds the SQL that dbt compiled, so macros and loops are written out, and each "
      "table has\n"
      "the schema and the name that it had in dbt's target. `profiles.yml` isn't read, so its "
      "settings and\n"
      "extensions don't apply, and the time zone is UTC. Delete this file when you have dealt with "
      "it.\n",
      project);
  for (const bool needs_person : {true, false}) {
    text += needs_person ? "\n## Needs a person\n" : "\n## Changed on the way\n";
    const std::string* file = nullptr;
    for (const Note& note : notes_) {
      if (note.needs_person != needs_person) continue;
      if (file == nullptr || *file != note.file) text += fmt::format("\n### {}\n\n", note.file);
      file = &note.file;
      text += fmt::format("- {}\n", ReplaceAll(note.text, "\n", "\n  "));
    }
    if (file == nullptr) text += "\nNothing.\n";
  }
  return text;
}

std::string Report::Summary() const {
  std::string text;
  const std::string* file = nullptr;
  for (const Note& note : notes_) {
    if (!note.needs_person) continue;
    if (file == nullptr || *file != note.file) text += note.file + "\n";
    file = &note.file;
    text += fmt::format("  {}\n", ReplaceAll(note.text, "\n", "\n    "));
  }
  return text;
}

Json Report::ToJson() const {
  Json notes = Json::array();
  for (const Note& note : notes_) {
    notes.push_back(
        {{"file", note.file}, {"message", note.text}, {"needs_person", note.needs_person}});
  }
  return notes;
}

}  // namespace lakana::dbt
