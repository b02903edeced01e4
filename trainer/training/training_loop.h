#pragma once

#include "trainer/training/learner.h"
#include "trainer/training/run_folder.h"

namespace trainer {

/// One rank's part in training: the epochs, then the archive and the test score. Rank 0 writes the files.
void run_training_loop(const Assignment& assignment, Learner& learner, const RunFolder& folder, Group& group,
                       Reporter& reporter);

}  // namespace trainer
