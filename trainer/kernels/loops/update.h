#pragma once

#include "trainer/kernels/loops/lanes.h"

namespace trainer::TRAINER_INSTRUCTIONS {

inline double sum_of_squares(const float* input, Interval values) {
  constexpr int64_t kRun = 32 * kLanes;  // Short enough for a sum of floats to stay exact to seven digits.
  double sum = 0;
  // The loop is memory-bound, and a core prefetches four separate streams faster than one.
  const int64_t stride = (values.end - values.begin) / (4 * kRun) * kRun;
  for (int64_t first = values.begin; first < values.begin + stride; first += kRun) {
    Floats a{};
    Floats b{};
    Floats c{};
    Floats d{};
    for_lanes({first, first + kRun}, [&](Lanes at) {
      const auto square = [&](int64_t stream) {
        const Floats value = at.load(input + (stream * stride));
        return value * value;
      };
      a += square(0);
      b += square(1);
      c += square(2);
      d += square(3);
    });
    sum += reduce_sum((a + b) + (c + d));
  }
  for (int64_t first = values.begin + (4 * stride); first < values.end; first += kRun) {
    Floats squares{};
    for_lanes({first, smaller(first + kRun, values.end)},
              [&](Lanes at) { squares += at.load(input) * at.load(input); });
    sum += reduce_sum(squares);
  }
  return sum;
}

/// Whether any lane of the three is nonzero. -0 counts as zero.
inline bool any_nonzero(Floats a, Floats b, Floats c) {
  using Pairs [[gnu::vector_size(4 * kLanes)]] = uint64_t;
  const Unsigned bits =
      __builtin_bit_cast(Unsigned, a) | __builtin_bit_cast(Unsigned, b) | __builtin_bit_cast(Unsigned, c);
  const auto pairs = __builtin_bit_cast(Pairs, bits << 1U);
  uint64_t found = 0;
  for (int lane = 0; lane < kLanes / 2; ++lane) found |= pairs[lane];
  return found != 0;
}

inline void adam(const AdamStep& step, const float* gradient, float* weight, float* mean, float* square,
                 Interval values) {
  for_lanes(values, [=](Lanes at) {
    // If the gradient and both moments are zero, the moments stay zero. Skipping the write keeps their pages unbacked.
    const bool has_moments =
        step.epsilon == 0 || step.penalty != 0 || any_nonzero(at.load(gradient), at.load(mean), at.load(square));
    if (!has_moments && step.shrink == 1 && step.late_decay == 0) return;
    const Floats before = at.load(weight);
    Floats after = before * step.shrink;
    if (has_moments) {
      const Floats grad = (at.load(gradient) * step.gradient_scale) + (before * step.penalty);
      const Floats first = at.load(mean) + ((grad - at.load(mean)) * step.mean_share);
      const Floats second = (at.load(square) * step.square_decay) + (grad * grad * step.square_share);
      at.store(mean, first);
      at.store(square, second);
      after -= step.rate * first / ((sqrt(second) * step.root_scale) + step.epsilon);
    }
    at.store(weight, after - (after * step.late_decay));
  });
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
