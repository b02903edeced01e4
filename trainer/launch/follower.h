#pragma once

#include "trainer/launch/supervisor.h"

namespace trainer {

/// `supervise` on any node but the first: it starts and ends its ranks as node 0 says, and forwards their messages.
void follow_primary(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main);

}  // namespace trainer
