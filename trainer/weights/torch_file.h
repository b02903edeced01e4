#pragma once

#include "trainer/weights/weights_file.h"

// The files of `torch.save`: a zip file, or before PyTorch 1.6 a run of pickles and storages.
namespace trainer {

[[nodiscard]] bool is_torch_file(std::string_view bytes);

/// Reads a state dict, and runs nothing of it. Throws `invalid-weights` with the cause alone.
[[nodiscard]] NamedTensors read_torch_file(const Blob& content);

}  // namespace trainer
