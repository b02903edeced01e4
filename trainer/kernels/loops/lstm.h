#pragma once

#include "trainer/kernels/loops/matmul.h"

// The scratch holds `4 * width * width + 6 * sequences * width` values, with `width` rounded up to full panels.
namespace trainer::TRAINER_INSTRUCTIONS {

/// The four gates, in PyTorch's order.
struct Gates {
  Floats input;
  Floats forget;
  Floats candidate;
  Floats output;

  static Gates load(Lanes at, const float* row, int64_t width) {
    return {at.load(row), at.load(row + width), at.load(row + (2 * width)), at.load(row + (3 * width))};
  }

  void store(Lanes at, float* row, int64_t width) const {
    at.store(row, input);
    at.store(row + width, forget);
    at.store(row + (2 * width), candidate);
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
  const PackedMatrix weight(Matrix{problem.weight, 4 * width, width, width}.transposed(), recurrent[problem.sequences]);
  std::memset(recurrent.data, 0, static_cast<size_t>(problem.sequences * 4 * width) * sizeof(float));
  for (int64_t step = 0; step < problem.lengths[0]; ++step) {
    const int64_t count = sequences_at(problem, step);
    if (step > 0) weight.multiply({last.data, count, width, width}, recurrent);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t token = problem.starts[i] + (step * problem.direction);
      for_lanes({0, width}, [&](Lanes at) {
        const Gates from_input = Gates::load(at, input[token], width);
        const Gates from_state = Gates::load(at, recurrent[i], width);
        const Gates gates{sigmoid(from_input.input + from_state.input), sigmoid(from_input.forget + from_state.forget),
                          tanh(from_input.candidate + from_state.candidate),
                          sigmoid(from_input.output + from_state.output)};
        const Floats previous_cell = step > 0 ? at.load(problem.cells[token - problem.direction]) : Floats{};
        const Floats cell = (gates.forget * previous_cell) + (gates.input * gates.candidate);
        const Floats state = gates.output * tanh(cell);
        gates.store(at, problem.gates[token], width);
        at.store(problem.cells[token], cell);
        at.store(states[token], state);
        at.store(last[i], state);
      });
    }
  }
}

inline void lstm_backward(const LstmProblem& problem, InputRows gradient, OutputRows grad_input) {
  const int64_t width = problem.width;
  const OutputRows grad_state{problem.scratch, width};  // These three have a row for each sequence.
  const OutputRows grad_cell{grad_state[problem.sequences], width};
  const OutputRows grad_gates{grad_cell[problem.sequences], 4 * width};
  const PackedMatrix weight({problem.weight, 4 * width, width, width}, grad_gates[problem.sequences]);
  std::memset(grad_state.data, 0, static_cast<size_t>(problem.sequences * 2 * width) * sizeof(float));
  for (int64_t step = problem.lengths[0] - 1; step >= 0; --step) {
    const int64_t count = sequences_at(problem, step);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t token = problem.starts[i] + (step * problem.direction);
      for_lanes({0, width}, [&](Lanes at) {
        const auto [input, forget, candidate, output] = Gates::load(at, problem.gates[token], width);
        const Floats previous_cell = step > 0 ? at.load(problem.cells[token - problem.direction]) : Floats{};
        const Floats tanh_cell = tanh(at.load(problem.cells[token]));
        const Floats d_state = at.load(gradient[token]) + at.load(grad_state[i]);
        const Floats d_cell = at.load(grad_cell[i]) + (d_state * output * (1 - (tanh_cell * tanh_cell)));
        const Gates gate_grads{d_cell * candidate * input * (1 - input), d_cell * previous_cell * forget * (1 - forget),
                               d_cell * input * (1 - (candidate * candidate)),
                               d_state * tanh_cell * output * (1 - output)};
        gate_grads.store(at, grad_input[token], width);
        gate_grads.store(at, grad_gates[i], width);
        at.store(grad_cell[i], d_cell * forget);
      });
    }
    if (step > 0) weight.multiply({grad_gates.data, count, 4 * width, 4 * width}, grad_state);
  }
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
