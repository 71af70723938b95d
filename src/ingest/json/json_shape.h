// The values that a JSON file has at one path: a record, a column, or a part of a column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ingest/json/json_records.h"
#include "ingest/values/inference.h"

namespace lakana::ingest {

class JsonShape {
 public:
  // The shape of a whole record.
  JsonShape() = default;

  // In both, `paths` counts the shapes that the record has, at every depth.
  void Add(const Reading& reading, const JsonValue& value, std::size_t& paths);
  void Merge(const Reading& reading, const JsonShape& later, std::size_t& paths);

  void Learn(Conventions& conventions) const;
  // For a record, returns a struct of the file's columns.
  Column Settle(Reading& reading, const Conventions& conventions) const;

  std::int64_t objects() const { return objects_; }

 private:
  struct Spelling {
    std::string key;
    std::int64_t line = 0;
  };

  bool IsRecord() const { return depth_ == 0; }
  JsonShape& Element();
  // Returns the field's index. The field is added if it is new.
  std::size_t Field(const Reading& reading, std::string_view key, std::int64_t line,
                    std::size_t& paths);
  void AddMembers(const Reading& reading, const JsonValue& object, std::size_t& paths);
  void CheckIsWanted(const Reading& reading, const JsonValue& value) const;
  // Returns why values that aren't all scalars can only be kept as text, or "" if they needn't be.
  std::string WhyJsonText() const;
  Column SettleAsWanted(Reading& reading, const Conventions& conventions,
                        const iceberg::Type& type) const;
  Column SettleFields(Reading& reading, const Conventions& conventions) const;
  // Lets `parent` find its child at `index` by this field's keys.
  void AddKeysTo(Reading& reading, Column& parent, std::size_t index) const;

  std::vector<Spelling> spellings_;  // The key's spellings, in the file's order.
  std::string path_;                 // The path that messages show, such as `address.lines[]`.
  int depth_ = 0;
  std::optional<WantedType> wanted_;

  // The first line with each kind of value, or 0.
  std::int64_t scalar_line_ = 0;
  std::int64_t array_line_ = 0;
  std::int64_t object_line_ = 0;
  Profile profile_;
  std::vector<JsonShape> element_;  // Holds one shape once an array has been seen.
  std::vector<JsonShape> fields_;
  std::map<std::string, std::size_t, std::less<>> by_key_;  // Has every spelling seen so far.
  std::unordered_map<std::string, std::size_t> by_folded_key_;
  bool too_many_keys_ = false;  // The objects are keyed by data, so no further keys are kept.
  std::int64_t objects_ = 0;
  std::int64_t last_object_ = 0;  // The parent's `objects_` when this key last came up.
  // The first time that an object had this key twice. That is no fault in what stays JSON text.
  std::optional<Spelling> repeat_;
};

}  // namespace lakana::ingest
