// A job's report, as a request to a webhook.
#pragma once

#include <string>

#include "base/cancel.h"
#include "base/json_fwd.h"

namespace lakana::run {

// `json` is the report itself. `slack` is a few sentences, in which no name can be markup.
std::string WebhookBody(const Json& report, const std::string& format);

// Throws kInvalid for what another attempt wouldn't change, and else kUnavailable. No error holds
// any part of the URL or of the reply, which may repeat it.
void PostToWebhook(const std::string& url, const std::string& body, const Cancellation& stop);

}  // namespace lakana::run
