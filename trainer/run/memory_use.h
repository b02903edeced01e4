#pragma once

#include "trainer/distributed/group.h"
#include "trainer/metrics/metric.h"

namespace trainer {

/// Each rank's resident memory, now and at its peak, under AllenNLP's names.
[[nodiscard]] Scores memory_of_ranks(Group& group);

}  // namespace trainer
