// What a query can ask about its session.
#pragma once

#include <cstdint>
#include <string>

#include "pgwire/sql/variables.h"

namespace lakana::pgwire {

struct SessionFacts {
  std::uint32_t number = 0;
  std::string principal;
  std::string environment;
  Variables variables;
};

}  // namespace lakana::pgwire
