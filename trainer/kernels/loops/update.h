#pragma once

#include "trainer/kernels/loops/lanes.h"

namespace trainer::TRAINER_INSTRUCTIONS {

inline double sum_of_squares(const float* input, Interval values) {
  constexpr int64_t kRun = 32 * kLanes;  // Short enough for a sum of floats to stay exact to seven digits.
  double sum = 0;
  for (int64_t first = values.begin; first < values.end; first += kRun) {
    Floats squares{};
    for_lanes({first, smaller(first + kRun, values.end)},
              [&](Lanes at) { squares += at.load(input) * at.load(input); });
    sum += total(squares);
  }
  return sum;
}

/// Signs aside.
inline bool any_bit(Floats a, Floats b, Floats c) {
  using Pairs [[gnu::vector_size(4 * kLanes)]] = uint64_t;
  const Words bits = __builtin_bit_cast(Words, a) | __builtin_bit_cast(Words, b) | __builtin_bit_cast(Words, c);
  const auto pairs = __builtin_bit_cast(Pairs, bits << 1U);
  uint64_t found = 0;
  for (int lane = 0; lane < kLanes / 2; ++lane) found |= pairs[lane];
  return found != 0;
}

inline void adam(const AdamStep& step, const float* gradient, float* weight, float* mean, float* square,
                 Interval values) {
  for_lanes(values, [=](Lanes at) {
    const Floats before = at.load(weight);
    const Floats slope = (at.load(gradient) * step.gradient_scale) + (before * step.penalty);
    Floats after = before * step.shrink;
    // Where all of these are zero, the moments stay so. Not to write them keeps their memory untouched.
    if (step.epsilon == 0 || any_bit(slope, at.load(mean), at.load(square))) {
      const Floats first = at.load(mean) + ((slope - at.load(mean)) * step.mean_share);
      const Floats second = (at.load(square) * step.square_decay) + (slope * slope * step.square_share);
      at.store(mean, first);
      at.store(square, second);
      after -= step.rate * first / ((root(second) * step.root_scale) + step.epsilon);
    } else if (step.shrink == 1 && step.late_decay == 0) {
      return;
    }
    at.store(weight, after - (after * step.late_decay));
  });
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
