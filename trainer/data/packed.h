#pragma once

#include <torch/types.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "trainer/base/api.h"

namespace trainer {

/// As `host.to(device)`, without a host synchronization.
[[nodiscard]] TRAINER_API torch::Tensor send_to(torch::Device device, const torch::Tensor& host);
/// int64 [values]
[[nodiscard]] TRAINER_API torch::Tensor index_tensor(const std::vector<int64_t>& values, torch::Device device);

/// Where each token is when a batch's sequences are concatenated. Tensors are on the batch's device.
struct TRAINER_API Layout {
  std::vector<int64_t> lengths;  ///< On the host, so that reading them needs no synchronization.
  int64_t longest = 0;
  torch::Tensor starts;     ///< [sequences]: the index of each sequence's first token.
  torch::Tensor sequences;  ///< [tokens]: the sequence of each token.
  torch::Tensor positions;  ///< [tokens]: the position of each token in its sequence.
  torch::Tensor slots;      ///< [tokens]: the index of each token in a flattened [sequences, longest].
  torch::Tensor mask;       ///< [sequences, longest]: true for real tokens.
  torch::Tensor offsets;  ///< int32 [sequences + 1]: `starts` and the number of tokens, as flash attention takes them.

  Layout(std::vector<int64_t> sequence_lengths, torch::Device device);

  [[nodiscard]] int64_t size() const { return std::ssize(lengths); }

  /// Calls `visit(first token, length)` for each sequence.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (int64_t first = 0; const int64_t length : lengths) {
      visit(first, length);
      first += length;
    }
  }
};

/// Sequences without padding.
struct TRAINER_API Packed {
  torch::Tensor values;  ///< [tokens, ...]
  std::shared_ptr<const Layout> layout;

  /// The same layout with other values, which are [tokens, ...].
  [[nodiscard]] Packed with(torch::Tensor other) const { return {std::move(other), layout}; }
  /// The same layout with values from a padded tensor, which is [sequences, longest, ...].
  [[nodiscard]] Packed with_padded(const torch::Tensor& other) const;

  /// [sequences, longest, ...], with zeros as padding.
  [[nodiscard]] torch::Tensor padded() const;
  /// [sequences, ...]: each sequence's sum or mean, or zeros where it has no tokens.
  [[nodiscard]] torch::Tensor sums() const;
  [[nodiscard]] torch::Tensor means() const;
  /// [sequences, ...]: each sequence's first or last token, or zeros where it has none.
  [[nodiscard]] torch::Tensor first_tokens() const;
  [[nodiscard]] torch::Tensor last_tokens() const;
};

}  // namespace trainer
