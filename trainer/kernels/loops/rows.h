#pragma once

#include "trainer/kernels/loops/lanes.h"

// The loops that pass over a matrix once, row by row.
namespace trainer::TRAINER_INSTRUCTIONS {

inline void drop(const DropMask& mask, const float* input, float* output, Interval values) {
  for_lanes(values, [=](Lanes at) { at.store(output, at.load(input) * kept(mask, at.first)); });
}

inline void norm(const NormProblem& problem, const float* input, const float* bias, const float* residual,
                 const float* shift, float epsilon, float* output, Interval rows) {
  const auto [width, mask, gain, standardized, inverse_deviations] = problem;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t start = row * width;
    float* own = standardized + start;
    Floats sums{};
    for_lanes({0, width}, [&](Lanes at) {
      const Floats sum =
          ((at.load(input + start) + at.load(bias)) * kept(mask, start + at.first)) + at.load(residual + start);
      at.store(own, sum);
      sums += sum;
    });
    const float mean = total(sums) / static_cast<float>(width);
    Floats squares{};
    for_lanes({0, width}, [&](Lanes at) { squares += (at.load(own, mean) - mean) * (at.load(own, mean) - mean); });
    const float inverse = 1 / __builtin_sqrtf((total(squares) / static_cast<float>(width)) + epsilon);
    inverse_deviations[row] = inverse;
    for_lanes({0, width}, [&](Lanes at) {
      const Floats standard = (at.load(own) - mean) * inverse;
      at.store(own, standard);
      at.store(output + start, (standard * at.load(gain)) + at.load(shift));
    });
  }
}

inline void norm_backward(const NormProblem& problem, const float* gradient, float* to_input, float* to_residual,
                          float* sums, Interval rows) {
  const auto [width, mask, gain, standardized, inverse_deviations] = problem;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t start = row * width;
    Floats plain{};
    Floats weighted{};
    for_lanes({0, width}, [&](Lanes at) {
      const Floats incoming = at.load(gradient + start);
      const Floats to_gain = incoming * at.load(standardized + start);
      at.add_to(sums + width, to_gain);
      at.add_to(sums + (2 * width), incoming);
      plain += incoming * at.load(gain);
      weighted += to_gain * at.load(gain);
    });
    const float mean = total(plain) / static_cast<float>(width);
    const float slope = total(weighted) / static_cast<float>(width);
    const float inverse = inverse_deviations[row];
    for_lanes({0, width}, [&](Lanes at) {
      const Floats to_sum =
          ((at.load(gradient + start) * at.load(gain)) - mean - (at.load(standardized + start) * slope)) * inverse;
      const Floats dropped = to_sum * kept(mask, start + at.first);
      at.store(to_residual + start, to_sum);
      at.store(to_input + start, dropped);
      at.add_to(sums, dropped);
    });
  }
}

/// The standard normal distribution, by Abramowitz and Stegun's 26.2.17, which errs by less than 7.5e-8.
struct Normal {
  Floats density;
  Floats cumulative;

  explicit Normal(Floats x) : density(Exponential(-0.5F * x * x).value() * 0.39894228F) {
    const Floats t = 1 / (1 + (0.2316419F * (x < 0 ? -x : x)));
    const Floats series = (((((((1.330274429F * t) - 1.821255978F) * t) + 1.781477937F) * t) - 0.356563782F) * t);
    const Floats tail = density * t * (series + 0.319381530F);
    cumulative = x < 0 ? tail : 1 - tail;
  }
};

inline void gelu(InputRows input, const float* bias, OutputRows output, Interval rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_lanes({0, input.stride}, [=](Lanes at) {
      const Floats x = at.load(input[row]) + at.load(bias);
      at.store(output[row], x * Normal(x).cumulative);
    });
  }
}

inline void gelu_backward(InputRows input, const float* bias, InputRows gradient, OutputRows to_input, float* sums,
                          Interval rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_lanes({0, input.stride}, [=](Lanes at) {
      const Floats x = at.load(input[row]) + at.load(bias);
      const Normal normal(x);
      const Floats change = at.load(gradient[row]) * (normal.cumulative + (x * normal.density));
      at.store(to_input[row], change);
      at.add_to(sums, change);
    });
  }
}

inline void column_maxima(InputRows input, Interval rows, float* maxima, int32_t* places) {
  for_lanes({0, input.stride}, [=](Lanes at) {
    Floats best = at.load(input[rows.begin]);
    Integers place = Integers{} + static_cast<int32_t>(rows.begin);
    for (int64_t row = rows.begin + 1; row < rows.end; ++row) {
      const Floats values = at.load(input[row]);
      const Integers wins = (values > best) | (values != values);  // NOLINT(misc-redundant-expression): NaN wins.
      best = wins ? values : best;
      place = wins ? Integers{} + static_cast<int32_t>(row) : place;
    }
    at.store(maxima, best);
    at.store(places, place);
  });
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
