// A connection, from its first byte until its session ends.
#pragma once

#include <functional>

#include "pgwire/protocol/link.h"
#include "pgwire/query_slots.h"
#include "pgwire/session_control.h"
#include "query/context.h"

namespace lakana::pgwire {

// What all connections of one port share.
struct Port {
  const query::Services& services;
  QuerySlots slots;
  const TlsIdentity* tls = nullptr;
  std::function<void(const SessionKey&)> cancel;
};

struct Visitor {
  Link link;
  SessionKey key;
  bool is_over_limit = false;  // If true, it may only cancel another's query.
  SessionControl control;
};

// Throws nothing: a failure is told to the client, if that is still there.
void ServeVisitor(const Port& port, Visitor& visitor);

}  // namespace lakana::pgwire
