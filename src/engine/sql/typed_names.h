// Names as a person types them in SQL, for completion.
#pragma once

#include <string>
#include <string_view>

namespace lakana::engine {

// Whether it is a keyword that needs quotes to be a name.
bool IsReservedWord(std::string_view word);

// Quotes a name that is not a plain word.
std::string AsTyped(const std::string& name);
// Does that to each part of `namespace.name`.
std::string TableAsTyped(const std::string& name);

// Whether `name` goes on from what was `typed`, whatever their case and their quotes.
bool Completes(std::string_view name, std::string_view typed);

}  // namespace lakana::engine
