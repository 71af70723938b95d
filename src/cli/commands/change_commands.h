// The commands that a change goes through, and what they print.
#pragma once

namespace lakana::cli {

class Session;

int PlanChange(Session& session);
int AcknowledgeTable(Session& session);
int DiffTable(Session& session);
int DiffEnvironments(Session& session);
int PromoteEnvironment(Session& session);

}  // namespace lakana::cli
