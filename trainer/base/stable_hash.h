#pragma once

#include <cstdint>
#include <string_view>

namespace trainer {

/// FNV-1a, which unlike `std::hash` is the same in every build. Pass an earlier result as `hash` to continue from it.
[[nodiscard]] inline uint64_t stable_hash(std::string_view bytes, uint64_t hash = 0xCBF29CE484222325) {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace trainer
