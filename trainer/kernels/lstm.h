#pragma once

#include "trainer/data/packed.h"

namespace trainer {

/// One layer of PyTorch's LSTM, for `input` that `suits_loops`; `at::lstm` is its reference. `weights` has each
/// direction's in PyTorch's order: for the input, for the state, and their biases if there are any.
/// Gives [tokens, directions * width].
[[nodiscard]] torch::Tensor lstm_layer(const Packed& input, torch::TensorList weights, int64_t directions);

}  // namespace trainer
