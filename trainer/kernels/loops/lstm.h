#pragma once

#include "trainer/kernels/loops/products.h"

// With all sizes in whole panels, the scratch holds `4 * width * width + 6 * sequences * width` values.
namespace trainer::TRAINER_INSTRUCTIONS {

/// In PyTorch's order.
struct Gates {
  Floats input;
  Floats forget;
  Floats content;
  Floats output;

  static Gates load(Lanes at, const float* row, int64_t width) {
    return {at.load(row), at.load(row + width), at.load(row + (2 * width)), at.load(row + (3 * width))};
  }

  void store(Lanes at, float* row, int64_t width) const {
    at.store(row, input);
    at.store(row + width, forget);
    at.store(row + (2 * width), content);
    at.store(row + (3 * width), output);
  }
};

inline int64_t sequences_at(const LstmProblem& problem, int64_t step) {
  int64_t count = 0;
  while (count < problem.sequences && problem.lengths[count] > step) ++count;
  return count;
}

inline void lstm(const LstmProblem& problem, InputRows input, OutputRows states) {
  const int64_t width = problem.width;
  const OutputRows last{problem.scratch, width};  // These two have a row for each sequence.
  const OutputRows recurrent{last[problem.sequences], 4 * width};
  const Factor weight(Matrix{problem.weight, 4 * width, width, width}.transposed(), recurrent[problem.sequences]);
  std::memset(recurrent.data, 0, static_cast<size_t>(problem.sequences * 4 * width) * sizeof(float));
  for (int64_t step = 0; step < problem.lengths[0]; ++step) {
    const int64_t count = sequences_at(problem, step);
    if (step > 0) weight.multiply({last.data, count, width, width}, recurrent);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t token = problem.starts[i] + (step * problem.direction);
      for_lanes({0, width}, [&](Lanes at) {
        const Gates own = Gates::load(at, input[token], width);
        const Gates past = Gates::load(at, recurrent[i], width);
        const Gates gates{logistic(own.input + past.input), logistic(own.forget + past.forget),
                          tanh(own.content + past.content), logistic(own.output + past.output)};
        const Floats before = step > 0 ? at.load(problem.cells[token - problem.direction]) : Floats{};
        const Floats cell = (gates.forget * before) + (gates.input * gates.content);
        const Floats state = gates.output * tanh(cell);
        gates.store(at, problem.gates[token], width);
        at.store(problem.cells[token], cell);
        at.store(states[token], state);
        at.store(last[i], state);
      });
    }
  }
}

inline void lstm_backward(const LstmProblem& problem, InputRows gradient, OutputRows to_input) {
  const int64_t width = problem.width;
  const OutputRows to_state{problem.scratch, width};  // These three have a row for each sequence.
  const OutputRows to_cell{to_state[problem.sequences], width};
  const OutputRows to_gates{to_cell[problem.sequences], 4 * width};
  const Factor weight({problem.weight, 4 * width, width, width}, to_gates[problem.sequences]);
  std::memset(to_state.data, 0, static_cast<size_t>(problem.sequences * 2 * width) * sizeof(float));
  for (int64_t step = problem.lengths[0] - 1; step >= 0; --step) {
    const int64_t count = sequences_at(problem, step);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t token = problem.starts[i] + (step * problem.direction);
      for_lanes({0, width}, [&](Lanes at) {
        const auto [input, forget, content, output] = Gates::load(at, problem.gates[token], width);
        const Floats before = step > 0 ? at.load(problem.cells[token - problem.direction]) : Floats{};
        const Floats squashed = tanh(at.load(problem.cells[token]));
        const Floats state = at.load(gradient[token]) + at.load(to_state[i]);
        const Floats cell = at.load(to_cell[i]) + (state * output * (1 - (squashed * squashed)));
        const Gates changes{cell * content * input * (1 - input), cell * before * forget * (1 - forget),
                            cell * input * (1 - (content * content)), state * squashed * output * (1 - output)};
        changes.store(at, to_input[token], width);
        changes.store(at, to_gates[i], width);
        at.store(to_cell[i], cell * forget);
      });
    }
    if (step > 0) weight.multiply({to_gates.data, count, 4 * width, 4 * width}, to_state);
  }
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
