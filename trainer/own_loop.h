#pragma once

// The stable header for a training loop of your own, with our data parallelism and diagnoses.

#include "trainer/api/parallel_training.h"
