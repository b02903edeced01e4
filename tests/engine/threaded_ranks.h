#pragma once

#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include <future>

#include "tests/engine/gloo_group.h"
#include "tests/support/scratch.h"
#include "trainer/engine/gradient_engine.h"

namespace trainer::test {

/// Runs `main` for each rank on a thread of its own, and returns what each gives.
template <class Main>
auto on_threads(int ranks, const Main& main) {
  using Result = std::invoke_result_t<Main, Group&>;
  const auto store = c10::make_intrusive<c10d::HashStore>();
  std::vector<std::future<Result>> running;
  for (int rank = 0; rank < ranks; ++rank) {
    running.push_back(std::async(std::launch::async, [&, rank] {
      Group group = join_over_gloo(store, rank, ranks);
      Result result = main(group);  // NOLINT(misc-const-correctness): other results than a bool are moved.
      group.sum(torch::zeros({1}));
      return result;
    }));
  }
  std::vector<Result> results;
  for (auto& rank : running) results.push_back(rank.get());
  return results;
}

/// A model without a libtorch module: one parameter of two ones for each name.
inline ModelView ones_named(const Strings& names) {
  ModelView model;
  for (const std::string& name : names) model.parameters.push_back({name, torch::ones({2}).set_requires_grad(true)});
  return model;
}

/// The first value of each parameter's scaled gradient, or -1 where it has none.
inline std::vector<double> gradients_after(const ControlRecord& record, const ModelView& model) {
  std::vector<double> values;
  for (const ParameterInfo& parameter : model.parameters) {
    const torch::Tensor& gradient = parameter.tensor.grad();
    values.push_back(gradient.defined() ? gradient[0].item<double>() * record.gradient_scale : -1);
  }
  return values;
}

}  // namespace trainer::test
