#pragma once

namespace trainer {

/// Makes malloc keep freed memory. Otherwise it would return a batch's pages to the system, and the next batch would
/// fault them in again. Call it before the first tensor is made.
void tune_memory();

}  // namespace trainer
