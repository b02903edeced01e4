#pragma once

#include "tests/fuzz/target.h"
#include "trainer/weights/weights_file.h"

namespace trainer::fuzz {

/// Reads each tensor's first and last byte here, since AddressSanitizer cannot see into libtorch.
inline void touch(const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (tensor.numel() == 0) continue;
    int64_t last = 0;
    for (int64_t i = 0; i < tensor.dim(); ++i) last += (tensor.size(i) - 1) * tensor.stride(i);
    const volatile char* bytes = static_cast<const char*>(tensor.const_data_ptr());
    for (const int64_t at : {int64_t{0}, ((last + 1) * tensor.element_size()) - 1}) {
      [[maybe_unused]] const char value = bytes[at];
    }
  }
}

}  // namespace trainer::fuzz
