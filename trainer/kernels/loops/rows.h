#pragma once

#include "trainer/kernels/loops/lanes.h"

// The loops that pass over a matrix once, row by row.
namespace trainer::TRAINER_INSTRUCTIONS {

inline void drop(const DropMask& mask, const float* input, float* output, Interval values) {
  for_lanes(values, [=](Lanes at) { at.store(output, at.load(input) * dropout_mask(mask, at.first)); });
}

inline void norm(const NormProblem& problem, const float* input, const float* bias, const float* residual,
                 const float* shift, float epsilon, float* output, Interval rows) {
  const auto [width, mask, gain, standardized, inverse_deviations] = problem;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t start = row * width;
    float* normalized = standardized + start;
    Floats sums{};
    for_lanes({0, width}, [&](Lanes at) {
      const Floats sum =
          ((at.load(input + start) + at.load(bias)) * dropout_mask(mask, start + at.first)) + at.load(residual + start);
      at.store(normalized, sum);
      sums += sum;
    });
    const float mean = reduce_sum(sums) / static_cast<float>(width);
    Floats squares{};
    for_lanes({0, width},
              [&](Lanes at) { squares += (at.load(normalized, mean) - mean) * (at.load(normalized, mean) - mean); });
    const float inverse = 1 / __builtin_sqrtf((reduce_sum(squares) / static_cast<float>(width)) + epsilon);
    inverse_deviations[row] = inverse;
    for_lanes({0, width}, [&](Lanes at) {
      const Floats standard = (at.load(normalized) - mean) * inverse;
      at.store(normalized, standard);
      at.store(output + start, (standard * at.load(gain)) + at.load(shift));
    });
  }
}

inline void norm_backward(const NormProblem& problem, const float* gradient, float* grad_input, float* grad_residual,
                          float* sums, Interval rows) {
  const auto [width, mask, gain, standardized, inverse_deviations] = problem;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t start = row * width;
    Floats plain{};
    Floats weighted{};
    for_lanes({0, width}, [&](Lanes at) {
      const Floats grad_output = at.load(gradient + start);
      const Floats grad_gain = grad_output * at.load(standardized + start);
      at.add_to(sums + width, grad_gain);
      at.add_to(sums + (2 * width), grad_output);
      plain += grad_output * at.load(gain);
      weighted += grad_gain * at.load(gain);
    });
    const float mean = reduce_sum(plain) / static_cast<float>(width);
    const float slope = reduce_sum(weighted) / static_cast<float>(width);
    const float inverse = inverse_deviations[row];
    for_lanes({0, width}, [&](Lanes at) {
      const Floats grad_sum =
          ((at.load(gradient + start) * at.load(gain)) - mean - (at.load(standardized + start) * slope)) * inverse;
      const Floats dropped = grad_sum * dropout_mask(mask, start + at.first);
      at.store(grad_residual + start, grad_sum);
      at.store(grad_input + start, dropped);
      at.add_to(sums, dropped);
    });
  }
}

/// The standard normal distribution, by Abramowitz and Stegun's 26.2.17, whose error is below 7.5e-8.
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

inline void gelu_backward(InputRows input, const float* bias, InputRows gradient, OutputRows grad_input, float* sums,
                          Interval rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_lanes({0, input.stride}, [=](Lanes at) {
      const Floats x = at.load(input[row]) + at.load(bias);
      const Normal normal(x);
      const Floats grad = at.load(gradient[row]) * (normal.cumulative + (x * normal.density));
      at.store(grad_input[row], grad);
      at.add_to(sums, grad);
    });
  }
}

inline void gated_gelu(InputRows input, OutputRows output, Interval rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_lanes({0, output.stride}, [=](Lanes at) {
      const Floats x = at.load(input[row]);
      at.store(output[row], x * Normal(x).cumulative * at.load(input[row] + output.stride));
    });
  }
}

inline void gated_gelu_backward(InputRows input, InputRows gradient, OutputRows grad_input, Interval rows) {
  const int64_t width = gradient.stride;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_lanes({0, width}, [=](Lanes at) {
      const Floats x = at.load(input[row]);
      const Floats grad = at.load(gradient[row]);
      const Normal normal(x);
      at.store(grad_input[row], grad * at.load(input[row] + width) * (normal.cumulative + (x * normal.density)));
      at.store(grad_input[row] + width, grad * x * normal.cumulative);
    });
  }
}

inline void rotate(InputRows input, InputRows angles, int64_t heads, float direction, OutputRows output,
                   Interval rows) {
  const int64_t half = angles.stride / 2;
  const int64_t rotated_width = heads * angles.stride;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t head = 0; head < rotated_width; head += angles.stride) {
      for_lanes({0, half}, [=](Lanes at) {
        const Floats cosine = at.load(angles[row]);
        const Floats sine = at.load(angles[row] + half) * direction;
        const Floats first = at.load(input[row] + head);
        const Floats second = at.load(input[row] + head + half);
        at.store(output[row] + head, (first * cosine) - (second * sine));
        at.store(output[row] + head + half, (second * cosine) + (first * sine));
      });
    }
    std::memcpy(output[row] + rotated_width, input[row] + rotated_width,
                static_cast<size_t>(input.stride - rotated_width) * sizeof(float));
  }
}

inline void column_maxima(InputRows input, Interval rows, float* maxima, int32_t* argmax) {
  for_lanes({0, input.stride}, [=](Lanes at) {
    Floats best = at.load(input[rows.begin]);
    Integers best_row = Integers{} + static_cast<int32_t>(rows.begin);
    for (int64_t row = rows.begin + 1; row < rows.end; ++row) {
      const Floats values = at.load(input[row]);
      const Integers is_greater = (values > best) | (values != values);  // NOLINT(misc-redundant-expression): NaN wins.
      best = is_greater ? values : best;
      best_row = is_greater ? Integers{} + static_cast<int32_t>(row) : best_row;
    }
    at.store(maxima, best);
    at.store(argmax, best_row);
  });
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
