#pragma once

#include "trainer/weights/weights_file.h"

namespace trainer {

/// Throws `invalid-weights` with only the cause; `WeightsFile` adds the file's name.
[[nodiscard]] NamedTensors read_safetensors(const Blob& content);

/// Writes atomically, and returns the file's checksum. `on_progress` is called after each tensor.
uint32_t write_safetensors(
    const Path& file, const NamedTensors& tensors, const std::function<void()>& on_progress = [] {});

/// The same with `notes` in the header, and a last tensor "crc32" that holds the checksum of all bytes before it.
void write_sealed_safetensors(const Path& file, const NamedTensors& tensors, const Json& notes,
                              const std::function<void()>& on_progress);

/// The `notes` of such a file, or nothing if it is not intact. This runs no tensor operation.
[[nodiscard]] std::optional<Json> read_sealed_notes(std::string_view bytes);

}  // namespace trainer
