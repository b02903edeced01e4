#pragma once

#include "trainer/launch/channel.h"
#include "trainer/launch/supervisor.h"

namespace trainer {

/// The main function of a forked rank, the node's `index`th. It sends its outcome and then waits to be killed: were it
/// to exit, the others would report their broken connections.
[[noreturn]] void run_rank(const Placement& placement, const Job& job, Rendezvous rendezvous, size_t index,
                           const Channel& channel, const RankMain& main);

}  // namespace trainer
