// The OpenAPI document, made from the table of operations.
#pragma once

#include "base/json_fwd.h"

namespace lakana::server {

Json OpenApiDocument();

}  // namespace lakana::server
