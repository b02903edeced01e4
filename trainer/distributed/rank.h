#pragma once

#include "trainer/distributed/channel.h"
#include "trainer/distributed/supervisor.h"

namespace trainer {

/// The life of a forked rank. It sends `success` or `failure` and then waits to be killed: were it to exit, the
/// others would report their broken connections.
[[noreturn]] void run_rank(const Job& job, int rank, uint16_t port, const Channel& channel, const RankMain& main);

}  // namespace trainer
