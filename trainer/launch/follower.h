#pragma once

#include "trainer/launch/supervisor.h"

namespace trainer {

/// `supervise` on nodes other than 0: starts and stops the ranks on node 0's commands, and forwards their messages.
void follow_primary(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main);

}  // namespace trainer
