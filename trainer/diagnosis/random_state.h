#pragma once

#include <ATen/Context.h>
#include <torch/types.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace trainer {

/// A snapshot of the default random number generators of the CPU and of a device.
class RandomState {
 public:
  explicit RandomState(torch::Device device) {
    for (const torch::Device seeded : {torch::Device(torch::kCPU), device}) {
      const at::Generator& generator = at::globalContext().defaultGenerator(seeded);
      states_.emplace_back(generator, generator.get_state());
    }
  }

  /// Afterwards the generators draw the same numbers again.
  void restore() const {
    for (auto [generator, state] : states_) generator.set_state(state);
  }

  [[nodiscard]] bool operator==(const RandomState& other) const {
    return std::ranges::equal(states_, other.states_,
                              [](const auto& own, const auto& theirs) { return own.second.equal(theirs.second); });
  }

 private:
  std::vector<std::pair<at::Generator, torch::Tensor>> states_;
};

}  // namespace trainer
