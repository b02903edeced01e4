#pragma once

#include "trainer/weights/weights_file.h"

// The files of `torch.save`: a zip file, or before PyTorch 1.6 a sequence of pickles and storages.
namespace trainer {

[[nodiscard]] bool is_torch_file(std::string_view bytes);

/// Reads a state dict without running any code from it. Throws `invalid-weights` with only the cause.
[[nodiscard]] NamedTensors read_torch_file(const Blob& content);

}  // namespace trainer
