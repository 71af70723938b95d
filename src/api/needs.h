// The right that an operation needs, and on what. Invoke checks it before the handler runs.
#pragma once

#include <cstdint>

#include "access/rights.h"

namespace lakana::api {

// It has no default, so an operation that declares none doesn't compile.
struct Needs {
  enum class Scope : std::uint8_t {
    kSelf,  // Nothing about oneself; else the right on the instance.
    kInstance,
    kEnvironment,
    kNamespace,
    kObject,
    kWrite,      // WRITE_TABLE on an object that exists, else CREATE_TABLE.
    kSomewhere,  // On anything in the environment. The handler checks what it comes to touch.
    kListing,    // Any right in the environment. The handler leaves out what the caller can't see.
    kEnvironments,  // Nothing. The handler leaves out what the caller can't see.
  };

  Needs(Scope scope, access::Right right, const char* parameter = nullptr)
      : scope(scope), right(right), parameter(parameter) {}

  // A task token is refused at every other operation, and keeps to its scope at these.
  Needs AlsoForTasks() const {
    Needs needs = *this;
    needs.for_tasks = true;
    return needs;
  }

  Scope scope;
  access::Right right;
  const char* parameter;  // The one that names the principal, environment, namespace or object.
  bool for_tasks = false;
};

// An absent `principal` is the caller.
inline Needs SelfOr(access::Right right, const char* principal = "principal") {
  return {Needs::Scope::kSelf, right, principal};
}
inline Needs OnInstance(access::Right right) { return {Needs::Scope::kInstance, right}; }
// The request's environment, unless a parameter names another.
inline Needs OnEnvironment(access::Right right, const char* name = nullptr) {
  return {Needs::Scope::kEnvironment, right, name};
}
inline Needs OnNamespace(access::Right right, const char* name = "name") {
  return {Needs::Scope::kNamespace, right, name};
}
inline Needs OnObject(access::Right right, const char* name = "name") {
  return {Needs::Scope::kObject, right, name};
}
inline Needs ToWrite(const char* name) {
  return {Needs::Scope::kWrite, access::Right::kWriteTable, name};
}
inline Needs Somewhere(access::Right right) { return {Needs::Scope::kSomewhere, right}; }
// `right` is the one that shows everything.
inline Needs Listing(access::Right right) { return {Needs::Scope::kListing, right}; }

}  // namespace lakana::api
