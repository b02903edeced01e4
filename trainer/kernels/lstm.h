#pragma once

#include "trainer/data/packed.h"

namespace trainer {

/// One layer of PyTorch's LSTM, for `input` that `suits_loops`; `at::lstm` is its reference. For each direction,
/// `weights` has `weight_ih`, `weight_hh` and, if there are biases, `bias_ih` and `bias_hh`.
/// Gives [tokens, directions * width].
[[nodiscard]] torch::Tensor lstm_layer(const Packed& input, torch::TensorList weights, int64_t directions);

}  // namespace trainer
