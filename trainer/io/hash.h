#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trainer/base/stable_hash.h"

namespace trainer {

/// CRC-32, which is fast enough for weights. Pass an earlier result as `before` to continue from it.
[[nodiscard]] uint32_t checksum(std::string_view bytes, uint32_t before = 0);

template <class T>
[[nodiscard]] std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace trainer
