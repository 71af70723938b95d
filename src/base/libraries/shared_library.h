// A library that is loaded on first use, so that only the commands that need it pay for it.
#pragma once

#include <string>

// Declares a member that holds the function `name` of `library`, with the type of its declaration.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_LOADED(library, name) \
  decltype(&::name) name = (library).Get<decltype(&::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

namespace lakana {

// The library is never unloaded. Failures throw kUnavailable, with `hint`.
class SharedLibrary {
 public:
  SharedLibrary(const std::string& file, std::string title, std::string hint);

  template <typename Function>
  void Load(const char* name, Function& function) const {
    function = Get<Function>(name);
  }

  template <typename Function>
  Function Get(const char* name) const {
    return reinterpret_cast<Function>(Find(name));
  }

 private:
  void* Find(const char* name) const;
  void* Required(void* loaded) const;

  std::string title_;
  std::string hint_;
  void* handle_;
};

}  // namespace lakana
