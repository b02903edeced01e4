#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "trainer/base/api.h"

namespace trainer {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every compiler.
class TRAINER_API Random {
 public:
  /// Each list of seed values gives an independent stream.
  Random(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) state_ = next() ^ static_cast<uint64_t>(value);
  }

  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1.0p-53; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[next() % count]);
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace trainer
