// The types of the arguments of `@asset(...)`. Python is stricter than YAML, where any scalar can
// be text, so a literal's type is checked before its key's reader sees it.
#pragma once

#include <array>
#include <string_view>

#include "python/inspect.h"

namespace lakana::project {

struct PythonType {
  std::string_view annotation;
  std::string_view unset;     // The default in the signature, unless the key has its own.
  std::string_view expected;  // It completes the sentence "`key` must be ...".
  // The literals that may stand at the top, one level down, and at any depth below that.
  std::array<python::LiteralTypes, 3> allowed;
};

namespace py {

using namespace python::literal;

inline constexpr PythonType kText{"str", R"("")", "a string", {kStr}};
inline constexpr PythonType kBoolean{"bool", "False", "True or False", {kBool}};
inline constexpr PythonType kCount{"int | None", "None", "a whole number, from 0 up", {kInt}};
inline constexpr PythonType kPositive{"int | None", "None", "a whole number, from 1 up", {kInt}};
inline constexpr PythonType kSize{
    "str | None", "None", R"(a size such as "512MB" or "2GiB")", {kStr}};
inline constexpr PythonType kDuration{"str | int | None",
                                      "None",
                                      R"(whole seconds, or a duration such as "1h30m10s")",
                                      {kStr | kInt}};
inline constexpr PythonType kDistance{"str | float | None",
                                      "None",
                                      R"(a duration such as "3d", or a number from 0 up)",
                                      {kStr | kInt | kFloat}};
inline constexpr PythonType kTexts{
    "Sequence[str]", "()", R"(a list of strings, such as ["a", "b"])", {kList, kStr}};
inline constexpr PythonType kColumns{
    "str | Sequence[str]", "()", kTexts.expected, {kStr | kList, kStr}};
inline constexpr PythonType kInputs{"Mapping[str, str]",
                                    "{}",
                                    R"(a dict of strings, such as {"orders": "raw.orders"})",
                                    {kDict, kStr}};
inline constexpr PythonType kColumnTexts{
    "Mapping[str, str | Mapping[str, str]]",
    "{}",
    R"(a dict such as {"id": "The key."} or {"id": {"type": "long"}})",
    {kDict, kStr | kDict, kStr}};
inline constexpr PythonType kNames{"str | Sequence[str]",
                                   "()",
                                   R"(a name such as "gold.orders", or a list of names)",
                                   {kStr | kList, kStr}};
inline constexpr PythonType kFormerNames{"Mapping[str, str | Sequence[str]]",
                                         "{}",
                                         R"(a dict of former names, such as {"total": "amount"})",
                                         {kDict, kStr | kList, kStr}};
inline constexpr PythonType kLineage{"Mapping[str, Sequence[str]]",
                                     "{}",
                                     R"(a dict of lists, such as {"total": ["raw.orders.price"]})",
                                     {kDict, kList, kStr}};
inline constexpr PythonType kChecks{
    "Mapping[str, object]",
    "{}",
    R"(a dict of dicts, lists, strings and numbers, such as {"not_null": ["id"]})",
    {kDict, ~kOther, ~kOther}};

}  // namespace py

}  // namespace lakana::project
