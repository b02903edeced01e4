#include "trainer/diagnosis/trace.h"

#include <fmt/format.h>
#include <torch/csrc/autograd/custom_function.h>

#include "tests/support/scratch.h"
#include "trainer/base/render.h"
#include "trainer/diagnosis/replay.h"
#include "trainer/diagnosis/verdict.h"

namespace trainer::test {
namespace {

struct Negate : torch::autograd::Function<Negate> {
  static torch::Tensor forward(torch::autograd::AutogradContext* /*context*/, const torch::Tensor& input) {
    return -input;
  }
  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* /*context*/,
                                                 const torch::autograd::variable_list& gradients) {
    return {-gradients.front()};
  }
};

ParameterInfos weights_of(const Strings& modules) {
  ParameterInfos parameters;
  for (const std::string& module : modules) {
    parameters.push_back({module + ".weight", torch::ones({2}).set_requires_grad(true)});
  }
  return parameters;
}

}  // namespace

TEST_CASE("a trace reports a cut only where no other path carries the gradient") {
  const std::vector<torch::Tensor> weights = tensors_of(weights_of({"a", "b", "c", "d"}));
  Trace trace(weights);
  const torch::Tensor live = weights[0] * 2;
  const torch::Tensor cut = Negate::apply(weights[1] * 2).detach().view({2, 1}).flatten();
  const torch::Tensor loss = ((live + live.detach() + cut) * weights[2] + torch::ones_like(weights[3])).sum();
  const auto influences = trace.influences_on(loss);

  CHECK(trace.read() == std::vector{true, true, true, false});
  CHECK((influences[0].reaches && !influences[0].cut));
  CHECK(influences[1].cut == Cut{"`detach`", 1, 2});
  CHECK_FALSE(influences[3].reaches);
  CHECK(trace.influences_on(loss.detach())[2].cut == Cut{"`detach`", 2, kNoParameter});
}

TEST_CASE("the infinities of a mask are not blamed for a later NaN") {
  const ParameterInfos parameters = weights_of({"attention", "output"});
  const auto origin = find_non_finite({.parameters = parameters}, [&] {
    const torch::Tensor shares = parameters[0].tensor.masked_fill(torch::tensor({true, false}), -INFINITY).softmax(0);
    return (shares * parameters[1].tensor).log().sum();
  });
  CHECK(origin.value_or(NonFiniteOrigin()).site == "`log`, after `output`");
}

TEST_CASE("a message stays short however many parameters it concerns") {
  Strings modules;
  std::vector<Usage> usage;
  for (int i = 0; i < 500; ++i) {
    modules.push_back(fmt::format("layer_{}", i));
    usage.push_back({.losses = 1,
                     .read = true,
                     .reaches_loss = true,
                     .cut = Cut{"`detach`", i, kNoParameter},
                     .trainable = true,
                     .in_a_phase = true});
  }
  const Verdict verdict = judge(weights_of(modules), usage, {});
  REQUIRE(verdict.diagnostics.size() == 1);
  CHECK(verdict.diagnostics[0].parameters.size() == 500);
  CHECK(occurrences(render(verdict.diagnostics[0]), "\n") < 12);
  CHECK(render(verdict.diagnostics[0]).size() < 1000);
}

}  // namespace trainer::test
