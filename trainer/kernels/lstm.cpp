#include "trainer/kernels/lstm.h"

#include <ATen/Parallel.h>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

/// The recurrence over time steps. Sequences do not depend on one another, so each thread takes some in one direction.
struct LstmSteps {
  std::shared_ptr<const Layout> layout;
  int64_t directions;
  int64_t width;

  /// Calls `visit(problem, direction)`. `saved` has the weights [directions, 4 * width, width], gates and cells.
  template <class Visitor>
  void for_each(const Tensors& saved, const Visitor& visit) const {
    std::vector<std::pair<int64_t, int64_t>> sequences;  // Each length and first token.
    layout->for_each([&](int64_t first, int64_t length) { sequences.emplace_back(length, first); });
    std::ranges::sort(sequences, std::greater());
    const int64_t shards = std::min(block_count(at::get_num_threads(), directions), layout->size());
    const OutputRows weights = output_rows(saved[0]);
    for_blocks(directions * shards, 1, [&](int64_t task, Interval) {
      const int64_t direction = task / shards;
      std::vector<int64_t> lengths;
      std::vector<int64_t> starts;
      for (int64_t i = task % shards; i < layout->size(); i += shards) {
        const auto [length, first] = sequences[static_cast<size_t>(i)];
        lengths.push_back(length);
        starts.push_back(direction == 0 ? first : first + length - 1);
      }
      const int64_t padded = round_up_to_panel(width);
      visit(LstmProblem{width, std::ssize(lengths), lengths.data(), starts.data(), direction == 0 ? 1 : -1,
                        weights[direction], submatrix(output_rows(saved[1]), 0, direction * 4 * width),
                        submatrix(output_rows(saved[2]), 0, direction * width),
                        thread_scratch(padded * ((4 * padded) + (6 * std::ssize(lengths))))},
            direction);
    });
  }

  [[nodiscard]] Fused forward(const torch::Tensor& projected, const torch::Tensor& weights) const {
    const torch::Tensor states = projected.new_empty({projected.size(0), directions * width});
    const Tensors saved = {weights, torch::empty_like(projected), torch::empty_like(states), states};
    for_each(saved, [&](const LstmProblem& problem, int64_t direction) {
      loops().lstm(problem, submatrix(input_rows(projected), 0, direction * 4 * width),
                   submatrix(output_rows(states), 0, direction * width));
    });
    return {states, saved, *this};
  }

  Tensors operator()(const torch::Tensor& gradient, const Tensors& saved) const {
    const torch::Tensor grad_gates = torch::empty_like(saved[1]);
    for_each(saved, [&](const LstmProblem& problem, int64_t direction) {
      loops().lstm_backward(problem, submatrix(input_rows(gradient), 0, direction * width),
                            submatrix(output_rows(grad_gates), 0, direction * 4 * width));
    });
    // A token's gates depend on the previous token's state, except at a boundary between sequences.
    const int64_t pairs = gradient.size(0) - 1;
    const torch::Tensor same_sequence = layout->positions.narrow(0, 1, pairs).ne(0).unsqueeze(1);
    Tensors grad_weights;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const torch::Tensor gates =
          grad_gates.narrow(1, direction * 4 * width, 4 * width).narrow(0, 1 - direction, pairs);
      const torch::Tensor previous_states = saved[3].narrow(1, direction * width, width).narrow(0, direction, pairs);
      grad_weights.push_back(gates.t().mm(previous_states * same_sequence));
    }
    return {grad_gates, torch::stack(grad_weights)};
  }
};

}  // namespace

torch::Tensor lstm_layer(const Packed& input, torch::TensorList weights, int64_t directions) {
  const size_t per_direction = weights.size() / static_cast<size_t>(directions);
  Tensors input_weights;
  Tensors state_weights;
  Tensors biases;
  for (size_t first = 0; first < weights.size(); first += per_direction) {
    input_weights.push_back(weights[first]);
    state_weights.push_back(weights[first + 1]);
    if (per_direction == 4) biases.push_back(weights[first + 2] + weights[first + 3]);
  }
  const torch::Tensor projected =
      torch::linear(input.values, torch::cat(input_weights), biases.empty() ? torch::Tensor() : torch::cat(biases));
  const torch::Tensor recurrent = torch::stack(state_weights);
  return fuse("lstm", {projected, recurrent},
              [&] { return LstmSteps{input.layout, directions, recurrent.size(2)}.forward(projected, recurrent); });
}

}  // namespace trainer
