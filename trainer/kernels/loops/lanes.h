#pragma once

#include <cstring>
#include <numbers>
#include <utility>

#include "trainer/kernels/loops/loops.h"

// SIMD arithmetic on the widest vectors of the instruction set that `TRAINER_INSTRUCTIONS` names.
namespace trainer::TRAINER_INSTRUCTIONS {

#ifdef __AVX512F__
inline constexpr int64_t kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int64_t kLanes = 8;
#else
inline constexpr int64_t kLanes = 4;
#endif

using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Integers [[gnu::vector_size(4 * kLanes)]] = int32_t;
using Unsigned [[gnu::vector_size(4 * kLanes)]] = uint32_t;

inline Floats broadcast(float value) { return value - Floats{}; }
inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

inline Integers lane_numbers() {
  Integers numbers{};
  for (int32_t lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

/// `count` values of a row, from `first`. The other lanes are loaded as `fill`, and are not stored.
struct Lanes {
  int64_t first;
  int64_t count;

  [[nodiscard, gnu::always_inline]] Floats load(const float* row, float fill = 0) const {
    Floats values = broadcast(fill);
    std::memcpy(&values, row + first, static_cast<size_t>(count) * sizeof(float));
    return values;
  }

  template <class Value, class Vector>
  [[gnu::always_inline]] void store(Value* row, Vector values) const {
    std::memcpy(row + first, &values, static_cast<size_t>(count) * sizeof(Value));
  }

  [[gnu::always_inline]] void add_to(float* row, Floats values) const { store(row, load(row) + values); }
};

/// Flattened, so that the count is a constant in all but the last call.
template <class Visitor>
[[gnu::flatten]] inline void for_lanes(Interval values, const Visitor& visit) {
  int64_t first = values.begin;
  for (; first + kLanes <= values.end; first += kLanes) visit(Lanes{first, kLanes});
  if (first < values.end) visit(Lanes{first, values.end - first});
}

/// A tree reduction across the lanes, in log2(kLanes) steps.
template <int kDistance = kLanes / 2, class Combine, int... kLane>
[[gnu::always_inline]] inline float reduce(Floats values, Combine combine, std::integer_sequence<int, kLane...> all) {
  values = combine(values, __builtin_shufflevector(values, values, (kLane ^ kDistance)...));
  if constexpr (kDistance > 1) return reduce<kDistance / 2>(values, combine, all);
  return values[0];
}

using AllLanes = std::make_integer_sequence<int, kLanes>;

inline float reduce_sum(Floats values) {
  return reduce(values, [](Floats a, Floats b) { return a + b; }, AllLanes());
}

inline float reduce_max(Floats values) {
  return reduce(values, [](Floats a, Floats b) { return b > a ? b : a; }, AllLanes());
}

inline Floats sqrt(Floats values) {
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = __builtin_sqrtf(values[lane]);
  return values;
}

/// exp(x) as `power * (1 + excess)`, where `power` is a power of two, or 0 below -87. NaN stays NaN.
struct Exponential {
  Floats power;
  Floats excess;

  explicit Exponential(Floats x) {
    constexpr float kRounder = 12582912;  // 1.5 * 2^23: adding it leaves the nearest integer in the low bits.
    const Integers underflows = x < -87.0F;
    x = underflows ? Floats{} : x;
    x = x > 87.0F ? broadcast(87) : x;
    const Floats shifted = (x * std::numbers::log2e_v<float>)+kRounder;
    const Floats n = shifted - kRounder;
    constexpr float kLn2High = 355.0F / 512;  // Its products with n are exact.
    const Floats r = (x - (n * kLn2High)) - (n * static_cast<float>(std::numbers::ln2 - kLn2High));
    Floats series = (r * (1.0F / 5040)) + (1.0F / 720);
    series = (((((((series * r) + (1.0F / 120)) * r) + (1.0F / 24)) * r) + (1.0F / 6)) * r) + 0.5F;
    excess = (series * r * r) + r;
    power = underflows ? Floats{} : __builtin_bit_cast(Floats, (__builtin_bit_cast(Unsigned, shifted) + 127U) << 23U);
  }

  [[nodiscard]] Floats value() const { return (power * excess) + power; }
  [[nodiscard]] Floats minus_one() const { return (power * excess) + (power - 1); }
};

inline Floats sigmoid(Floats x) { return 1 / (1 + Exponential(-x).value()); }

inline Floats tanh(Floats x) {
  const Floats expm1_of_2x = Exponential(2 * x).minus_one();
  return expm1_of_2x / (expm1_of_2x + 2);
}

/// 0 or the mask's scale, for the values from `index` on.
inline Floats dropout_mask(const DropMask& mask, int64_t index) {
  if (mask.threshold == 0) return broadcast(1);
  auto hash = __builtin_bit_cast(Unsigned, lane_numbers());
  // The multipliers of Wellons's `lowbias32` hash. Half of the key is mixed in before each multiplication.
  hash += static_cast<uint32_t>(index) + static_cast<uint32_t>(mask.key);
  hash = (hash ^ (hash >> 16U)) * 0x7feb352dU;
  hash = (hash ^ (hash >> 15U) ^ static_cast<uint32_t>(mask.key >> 32U)) * 0x846ca68bU;
  return (hash ^ (hash >> 16U)) < mask.threshold ? Floats{} : broadcast(mask.scale);
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
