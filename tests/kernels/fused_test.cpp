// What all fused kernels guarantee: NaN propagation, determinism across threads, and how autograd and the probe see
// them.

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/utils.h>

#include "tests/kernels/kernel_results.h"
#include "tests/support/configs.h"
#include "trainer/diagnosis/trace.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/choice.h"
#include "trainer/kernels/dense.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/lstm.h"
#include "trainer/kernels/maxima.h"
#include "trainer/kernels/norms.h"

namespace trainer::test {

TEST_CASE("the kernels propagate a NaN", "[kernels]") {
  const torch::Tensor x = torch::ones({3, 12});
  x[1][5] = NAN;
  const Packed packed{x, layout_of({3})};
  const torch::Tensor eye = torch::eye(12);
  const torch::Tensor ones = torch::ones({12});
  for (const torch::Tensor& result :
       {linear_gelu(x, {eye, ones}), linear_add_norm(x, {eye, ones}, 0.5, x, {ones, ones}, 1e-5), drop_out(x, 0.99),
        attend(packed, 2, 0.5), lstm_layer(packed, {eye, torch::ones({12, 3})}, 1), sequence_maxima(packed),
        norms_of({x})}) {
    CHECK(result.isnan().any().item<bool>());
  }
}

TEST_CASE("the number of threads changes no bit of a kernel's results", "[kernels]") {
  torch::manual_seed(0);
  const auto layout = layout_of({30, 5, 17, 48});
  const Tensors inputs = {torch::randn({100, 24}), torch::randn({8}), torch::randn({32, 8})};
  const Kernel kernel = [&](const Tensors& x) {
    const torch::Tensor attended = attend({x[0], layout}, 2, 0.2);
    const torch::Tensor normal = linear_add_norm(attended, {torch::eye(8), x[1]}, 0.2, attended, {x[1], x[1]}, 1e-5);
    return lstm_layer({normal, layout}, {x[2].detach(), x[2].detach()}, 1) + x[2][0];
  };
  const int threads = at::get_num_threads();
  at::set_num_threads(1);
  const Tensors alone = results_of(kernel, inputs, torch::kFloat32);
  at::set_num_threads(3);
  const Tensors shared = results_of(kernel, inputs, torch::kFloat32);
  at::set_num_threads(threads);
  for (size_t i = 0; i < alone.size(); ++i) CHECK(alone[i].equal(shared[i]));
}

TEST_CASE("a fused kernel refuses second derivatives, which the plain path has") {
  const torch::Tensor x = torch::ones({1, 1}).set_requires_grad(true);
  const auto curvature = [&] {
    const torch::Tensor y = linear_gelu(x, {torch::ones({1, 1}), torch::zeros({1})}).sum();
    return torch::autograd::grad({torch::autograd::grad({y}, {x}, {}, true, true)[0].sum()}, {x})[0].item<double>();
  };
  CHECK_THROWS_WITH(curvature(), ContainsSubstring("`PlainKernels`"));
  const PlainKernels plain;
  CHECK_THAT(curvature(), WithinRel(0.2419707, 1e-5));  // The normal density at 1, times 2 - 1.
}

TEST_CASE("the probe's trace follows values through a fused kernel, and reports a no-grad cut before it") {
  const Tensors parameters = {torch::ones({2, 2}).set_requires_grad(true), torch::ones({2}).set_requires_grad(true)};
  Trace trace(parameters);
  const torch::Tensor cut = [&] {
    const torch::NoGradGuard no_grad;
    return parameters[0] * 2;
  }();
  const auto influences = trace.influences_on(linear_gelu(cut, {torch::eye(2), parameters[1]}).sum());
  CHECK((influences[0].reaches && influences[0].cut));
  CHECK((influences[1].reaches && !influences[1].cut));
}

}  // namespace trainer::test
