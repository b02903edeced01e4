#pragma once

#include "trainer/launch/channel.h"
#include "trainer/launch/supervisor.h"

namespace trainer {

/// The main function of a forked rank, the node's `index`th. It sends its outcome and then waits to be killed, because
/// exiting would make the other ranks report broken connections.
[[noreturn]] void run_rank(const Placement& placement, const Job& job, Rendezvous rendezvous, size_t index,
                           const Channel& channel, const RankMain& main);

}  // namespace trainer
