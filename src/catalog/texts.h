// What describes a table. A user's own text wins over the project's, and survives every deploy.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "catalog/objects.h"

namespace lakana::catalog {

struct Texts {
  std::string description;
  std::string owner;
  std::vector<std::string> tags;
  std::map<std::string, std::string> columns;  // By FoldColumn of their names.

  bool operator==(const Texts& other) const = default;
};

Json ToJson(const Texts& texts);
Texts TextsFromJson(const Json& json);

Texts GetTexts(db::Transaction& tx, const Environment& environment, const Object& object);

// An empty `column` is the table itself. No `text` returns it to the project's.
void SetUserText(db::Transaction& tx, const Object& object, const std::string& column,
                 const std::optional<std::string>& text);

// No `texts` means that the asset left the project: its table keeps them, as long as it lasts.
void SetProjectTexts(db::Transaction& tx, const Environment& environment, const std::string& name,
                     const std::optional<Texts>& texts);

}  // namespace lakana::catalog
