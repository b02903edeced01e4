#pragma once

#include "trainer/distributed/group.h"

// A step touches few rows of an embedding table, so only those are all-reduced.
namespace trainer {

/// Whether `parameter` has enough rows for that to be faster. Always false on a GPU, where finding the rows takes a
/// host synchronization.
[[nodiscard]] bool is_embedding_table(const torch::Tensor& parameter);

/// Averages the table's gradient over the ranks. This is correct for any use of the table, such as tied weights.
void average_touched_rows(const torch::Tensor& table, Group& group);

/// The same for a table whose gradient is sparse. The result is sparse too, unless some rank's is dense.
void average_sparse_rows(const torch::Tensor& table, Group& group);

}  // namespace trainer
