#include "trainer/distributed/embedding_rows.h"

#include <cstring>
#include <span>

namespace trainer {
namespace {

/// int32 [rows]: 1 for each row that has any bit set.
torch::Tensor touched_rows(const torch::Tensor& matrix) {
  const size_t size = static_cast<size_t>(matrix.size(1)) * matrix.element_size();
  const std::vector<char> zeros(size);
  torch::Tensor flags = torch::empty({matrix.size(0)}, torch::kInt32);
  const auto* row = static_cast<const char*>(matrix.const_data_ptr());
  for (int32_t& flag : std::span(flags.data_ptr<int32_t>(), static_cast<size_t>(flags.numel()))) {
    flag = std::memcmp(row, zeros.data(), size) == 0 ? 0 : 1;
    row += size;
  }
  return flags;
}

}  // namespace

bool is_embedding_table(const torch::Tensor& parameter) {
  return parameter.is_cpu() && parameter.dim() == 2 && parameter.is_contiguous() &&
         parameter.size(0) >= std::max<int64_t>(4096, 8 * parameter.size(1));
}

void average_touched_rows(const torch::Tensor& table, Group& group) {
  torch::Tensor& gradient = table.mutable_grad();
  gradient = gradient.defined() ? gradient.to_dense().contiguous() : torch::zeros_like(table);
  const torch::Tensor flags = touched_rows(gradient);
  group.sum(flags);
  const torch::Tensor rows = flags.nonzero().squeeze(1);
  if (rows.numel() > table.size(0) / 2) {  // As with a table that is also the output layer.
    group.sum(gradient.div_(group.size()));
  } else if (rows.numel() > 0) {
    const torch::Tensor part = gradient.index_select(0, rows).div_(group.size());
    group.sum(part);
    gradient.index_copy_(0, rows, part);
  }
}

// Exchanges the rows as dense tensors, since NCCL cannot reduce sparse ones.
void average_sparse_rows(const torch::Tensor& table, Group& group) {
  torch::Tensor& gradient = table.mutable_grad();
  const int64_t count = table.size(0);
  // A flag for each row, and a last one that is set if the gradient is dense.
  const torch::Tensor flags = torch::zeros({count + 1}, table.options().dtype(torch::kInt32));
  const bool has_rows = gradient.defined() && gradient.is_sparse() && gradient.sparse_dim() == 1;
  if (has_rows) {
    gradient = gradient.coalesce();
    flags.index_fill_(0, gradient._indices()[0], 1);
  } else if (gradient.defined()) {
    flags[count] = 1;
  }
  group.sum(flags);
  if (flags[count].item<int>() > 0) {
    gradient = gradient.defined() ? gradient.to_dense() : torch::zeros_like(table);
    group.sum(gradient.div_(group.size()));
    return;
  }
  const torch::Tensor rows = flags.nonzero().squeeze(1);
  std::vector<int64_t> shape = table.sizes().vec();
  shape[0] = rows.numel();
  const torch::Tensor values = table.new_zeros(shape);
  if (has_rows) values.index_copy_(0, torch::searchsorted(rows, gradient._indices()[0]), gradient._values());
  if (values.numel() > 0) group.sum(values.div_(group.size()));
  gradient = torch::_sparse_coo_tensor_unsafe(rows.unsqueeze(0), values, table.sizes(),
                                              values.options().layout(torch::kSparse), /*is_coalesced=*/true);
}

}  // namespace trainer
