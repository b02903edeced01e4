// Each fast path in float32 against plain ATen operations in float64, forward and backward.

#include <torch/csrc/autograd/autograd.h>
#include <torch/utils.h>

#include <set>

#include "tests/kernels/kernel_results.h"
#include "tests/support/configs.h"
#include "trainer/kernels/adam.h"
#include "trainer/kernels/attention.h"
#include "trainer/kernels/choice.h"
#include "trainer/kernels/dense.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/fixed_weights.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/lookup.h"
#include "trainer/kernels/lstm.h"
#include "trainer/kernels/maxima.h"
#include "trainer/kernels/norms.h"
#include "trainer/kernels/rotary.h"
#include "trainer/nn/crf.h"

namespace trainer::test {
namespace {

void check_tensors_close(const Tensors& actual, const Tensors& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    REQUIRE(actual.at(i).sizes() == expected[i].sizes());
    CHECK((actual[i] - expected[i]).abs().max().item<double>() <= 1e-5 * expected[i].abs().max().item<double>());
  }
}

void check_kernel(const Kernel& kernel, const Kernel& reference, const Tensors& inputs) {
  const Tensors fast = results_of(kernel, inputs, torch::kFloat32);
  const PlainKernels plain;
  check_tensors_close(fast, results_of(reference, inputs, torch::kFloat64));
}

/// The scaled dropout mask that the first kernel draws after `results_of` has seeded the generator.
torch::Tensor first_mask(torch::IntArrayRef shape, double rate) {
  torch::manual_seed(1);
  return drop_out(torch::ones(shape), rate).to(torch::kFloat64);
}

/// `mask` is [queries, heads, longest], and `queries` has either each token or one for each sequence.
torch::Tensor reference_attention(const torch::Tensor& queries, const Packed& keys, const torch::Tensor& values,
                                  const torch::Tensor& mask) {
  const bool once = queries.size(0) != values.size(0);
  const auto by_head = [&](const torch::Tensor& rows, int64_t first, int64_t count) {
    return rows.narrow(0, first, count).unflatten(1, {mask.size(1), rows.size(1) / mask.size(1)}).transpose(0, 1);
  };
  Tensors results;
  keys.layout->for_each([&](int64_t first, int64_t length) {
    const auto [row, rows] = once ? std::pair(std::ssize(results), int64_t{1}) : std::pair(first, length);
    const torch::Tensor own = by_head(queries, row, rows);
    const torch::Tensor scores = own.matmul(by_head(keys.values, first, length).mT()) / std::sqrt(own.size(2));
    const torch::Tensor weights = scores.softmax(2) * mask.narrow(0, row, rows).narrow(2, 0, length).transpose(0, 1);
    results.push_back(weights.matmul(by_head(values, first, length)).transpose(0, 1).flatten(1));
  });
  return torch::cat(results);
}

}  // namespace

TEST_CASE("fused dropout drops the given fraction, independently of neighbours and of the previous mask", "[kernels]") {
  const double rate = GENERATE(0.1, 0.5);
  const torch::Tensor first = first_mask({1000, 1003}, rate);
  const torch::Tensor second = drop_out(torch::ones({1000, 1003}), rate);
  CHECK_THAT(first.max().item<double>(), WithinRel(1 / (1 - rate), 1e-7));
  const auto share = [](const torch::Tensor& flags) { return flags.to(torch::kFloat64).mean().item<double>(); };
  CHECK_THAT(share(first == 0), WithinAbs(rate, 2e-3));  // Four standard deviations.
  for (const torch::Tensor& other : {second, first.roll(1, 0), first.roll(1, 1), first.roll(16, 1)}) {
    CHECK_THAT(share((first == 0) & (other == 0)), WithinAbs(rate * rate, 2e-3));
  }
  const torch::Tensor mask = first_mask({7, 5}, rate);
  check_kernel([&](const Tensors& x) { return drop_out(x[0].t(), rate); },
               [&](const Tensors& x) { return x[0].t() * mask; }, {torch::randn({5, 7})});
  CHECK(drop_out(torch::ones({9}), 1).equal(torch::zeros({9})));
}

TEST_CASE("fused GELU equals the plain path", "[kernels]") {
  torch::manual_seed(0);
  const int64_t width = GENERATE(1, 37, 64);
  const Kernel kernel = [](const Tensors& x) { return linear_gelu(x[0], {x[1], x[2]}); };
  check_kernel(kernel, kernel, {torch::randn({70, 9}), torch::randn({width, 9}), torch::randn({width})});
  const torch::Tensor x = torch::cat({torch::linspace(-12, 12, 4001), torch::tensor({-1e20F, 1e20F})}).unsqueeze(1);
  const torch::Tensor result = kernel({x, torch::ones({1, 1}), torch::zeros({1})});
  CHECK(torch::allclose(result.to(torch::kFloat64), torch::gelu(x.to(torch::kFloat64)), 3e-7, 3e-7));
}

TEST_CASE("fused dropout, residual and layer norm equal the plain path", "[kernels]") {
  torch::manual_seed(0);
  const int64_t width = GENERATE(5, 37, 64);
  const double rate = GENERATE(0.0, 0.3);
  const Tensors inputs = {torch::randn({70, 9}),     torch::randn({width, 9}), torch::randn({width}),
                          torch::randn({70, width}), torch::randn({width}),    torch::randn({width})};
  const Kernel kernel = [&](const Tensors& x) {
    return linear_add_norm(x[0], {x[1], x[2]}, rate, x[3], {x[4], x[5]}, 1e-3);
  };
  const Kernel with_mask = [&, mask = first_mask({70, width}, rate)](const Tensors& x) {
    return torch::layer_norm((torch::linear(x[0], x[1], x[2]) * mask) + x[3], width, x[4], x[5], 1e-3);
  };
  check_kernel(kernel, rate == 0 ? kernel : with_mask, inputs);
}

TEST_CASE("packed attention equals the plain path, and the formula under dropout", "[kernels]") {
  torch::manual_seed(0);
  const bool once = GENERATE(false, true);
  const auto layout = layout_of({3, 1, 16, once ? 2 : 0, 71, 33});
  const int64_t width = GENERATE(15, 96, 120);
  const double rate = GENERATE(0.0, 0.3);
  CAPTURE(once, width, rate);
  const int64_t tokens = layout->positions.numel();
  const int64_t queries = once ? layout->size() : tokens;
  const Kernel kernel = [&](const Tensors& x) {
    return once ? attend_once(x[0], {torch::cat({x[1], x[2]}, 1), layout}, 3, rate)
                : attend({torch::cat(x, 1), layout}, 3, rate);
  };
  const Kernel reference_kernel = [&, mask = first_mask({queries, 3, layout->longest}, rate)](const Tensors& x) {
    return reference_attention(x[0], {x[1], layout}, x[2], mask);
  };
  check_kernel(kernel, rate == 0 ? kernel : reference_kernel,
               {3 * torch::randn({queries, width}), torch::randn({tokens, width}), torch::randn({tokens, width})});
}

TEST_CASE("attention with a window, a bias and a scale equals the plain path", "[kernels]") {
  torch::manual_seed(0);
  const auto layout = layout_of({3, 1, 16, 150, 33});
  const auto window = GENERATE(std::optional<int64_t>(), std::optional<int64_t>(0), std::optional<int64_t>(20));
  Tensors inputs = {torch::randn({203, GENERATE(45, 288)})};
  if (GENERATE(false, true)) inputs.push_back(torch::randn({3, 203, 150}));
  const Kernel kernel = [&](const Tensors& x) {
    return attend_with({0.3, window, x.size() > 1 ? x[1] : torch::Tensor()}, {x[0], layout}, 3, 0);
  };
  check_kernel(kernel, kernel, inputs);
}

TEST_CASE("the gated GELU and rotary embeddings equal the plain path", "[kernels]") {
  torch::manual_seed(0);
  const int64_t half = GENERATE(1, 5, 32);
  const Kernel gate = [](const Tensors& x) { return gated_gelu(x[0]); };
  check_kernel(gate, gate, {torch::randn({70, 2 * half})});
  const Kernel turn = [angles = rotary_angles(torch::arange(70), 2 * half, 100)](const Tensors& x) {
    return rotate_queries_and_keys(x[0], angles);
  };
  check_kernel(turn, turn, {torch::randn({70, 12 * half})});
}

TEST_CASE("the CPU matrix multiplication equals libtorch's at each edge of its tiles", "[kernels]") {
  torch::manual_seed(0);
  const int64_t rows = GENERATE(1, 7, 397);
  const int64_t inputs = GENERATE(1, 37, 600);
  const int64_t outputs = GENERATE(1, 16, 301);
  CAPTURE(rows, inputs, outputs);
  check_kernel([](const Tensors& x) { return linear_in_loops(x[0], x[1], x[2]); },
               [](const Tensors& x) { return torch::linear(x[0], x[1], x[2]); },
               {torch::randn({rows, inputs}), torch::randn({outputs, inputs}), torch::randn({outputs})});
}

TEST_CASE("prepacked weights give the same result, and are repacked after a change", "[kernels]") {
  torch::manual_seed(0);
  const int64_t rows = GENERATE(0, 1, 97);
  const int64_t inputs = GENERATE(5, 801);
  const Tensors weights = {torch::randn({70, inputs}), torch::randn({331, inputs})};
  const torch::Tensor input = torch::randn({rows, inputs});
  const torch::Tensor bias = torch::randn({401});
  const auto check = [&] {
    const torch::Tensor result = linear(input, {.weight = {}, .bias = bias, .packed = FixedWeights::packed(weights)});
    CHECK(result.equal(rows == 0 ? torch::empty({0, 401}) : linear_in_loops(input, torch::cat(weights), bias)));
  };

  const FixedWeights fixed;
  CHECK_FALSE(FixedWeights::apply_to(weights[0]));
  const torch::NoGradGuard no_grad;
  REQUIRE(FixedWeights::apply_to(weights[0]));
  check();
  const torch::Tensor first = FixedWeights::packed(weights).values;
  CHECK(FixedWeights::packed(weights).values.is_same(first));
  weights[1].add_(1);
  check();
  weights[0].set_data(torch::randn({70, inputs}));
  check();
}

TEST_CASE("an embedding's gradient equals libtorch's, whatever was written to its recycled memory", "[kernels]") {
  torch::manual_seed(0);
  const torch::Tensor table = torch::randn({5001, 37}).set_requires_grad(true);
  const auto gradients = [&] {
    const torch::Tensor ids = torch::cat({torch::randint(5001, {5}), torch::tensor({3, 9, 9, 5000, 3})}).view({2, 5});
    const torch::Tensor incoming = torch::randn({2, 5, 37});
    const torch::Tensor vectors = look_up(table, ids, 3);
    CHECK(vectors.equal(torch::embedding(table, ids)));
    return std::pair(torch::autograd::grad({vectors}, {table}, {incoming})[0],
                     torch::autograd::grad({torch::embedding(table, ids, 3)}, {table}, {incoming})[0]);
  };
  const auto [held, expected_held] = gradients();
  std::set<const void*> addresses;
  for (const int64_t written_rows : {0, 1, 5001, 0}) {
    const auto [actual, expected] = gradients();
    CHECK(actual.equal(expected));
    addresses.insert(actual.const_data_ptr());
    actual.narrow(0, 0, written_rows).fill_(1e-42);
  }
  CHECK(addresses.size() == 1);
  CHECK(held.equal(expected_held));
}

TEST_CASE("an embedding lookup has second derivatives") {
  const torch::Tensor table = torch::ones({10000, 1}).set_requires_grad(true);
  const torch::Tensor cube = look_up(table, torch::tensor({7}), -1).pow(3).sum();
  const torch::Tensor slope = torch::autograd::grad({cube}, {table}, {}, true, true)[0];
  CHECK(torch::autograd::grad({slope.sum()}, {table})[0][7].item<double>() == 6);
}

TEST_CASE("a linear map with a low-rank update equals the formula", "[kernels]") {
  torch::manual_seed(0);
  const double rate = GENERATE(0.0, 0.3);
  check_kernel([&](const Tensors& x) { return linear(x[0], {x[1], x[2], {x[3]}, x[4], rate}); },
               [mask = first_mask({70, 40}, rate)](const Tensors& x) {
                 return torch::linear(x[0], x[1], x[2]) + torch::linear(torch::linear(x[0] * mask, x[3]), x[4]);
               },
               {torch::randn({70, 40}), torch::randn({50, 40}), torch::randn({50}), torch::randn({4, 40}),
                torch::randn({50, 4})});
}

TEST_CASE("the fused LSTM equals libtorch's", "[kernels]") {
  torch::manual_seed(0);
  const auto layout = layout_of(GENERATE(Lengths{4, 1, 0, 9, 4, 2, 7, 7, 3}, Lengths{2}));
  const int64_t width = GENERATE(3, 40);
  const int64_t directions = GENERATE(1, 2);
  const bool biased = GENERATE(false, true);
  Tensors inputs = {torch::randn({layout->positions.numel(), 6})};
  for (int64_t direction = 0; direction < directions; ++direction) {
    inputs.insert(inputs.end(), {torch::randn({4 * width, 6}), torch::randn({4 * width, width}) / std::sqrt(width)});
    if (biased) inputs.insert(inputs.end(), {torch::randn({4 * width}), torch::randn({4 * width})});
  }
  const Kernel one_by_one = [&](const Tensors& x) {
    Tensors states;
    const torch::Tensor start = x[0].new_zeros({directions, 1, width});
    layout->for_each([&](int64_t first, int64_t length) {
      if (length == 0) return;
      states.push_back(
          std::get<0>(at::lstm(x[0].narrow(0, first, length).unsqueeze(1), {start, start},
                               torch::TensorList(x).slice(1), biased, 1, 0, true, directions == 2, false)));
    });
    return torch::cat(states).squeeze(1);
  };
  check_kernel([&](const Tensors& x) { return lstm_layer({x[0], layout}, torch::TensorList(x).slice(1), directions); },
               one_by_one, inputs);
}

TEST_CASE("max pooling over sequences equals the plain path", "[kernels]") {
  torch::manual_seed(0);
  const Kernel kernel = [](const Tensors& x) { return sequence_maxima({x[0], layout_of({3, 0, 1, 40, 0})}); };
  check_kernel(kernel, kernel, {torch::randn({44, GENERATE(1, 37)})});
}

TEST_CASE("the CRF's fused likelihood equals the plain path", "[kernels]") {
  torch::manual_seed(0);
  const double spread = GENERATE(1, 30, 3000);
  CAPTURE(spread);
  Crf crf({.tags = {"a", "b", "c", "d", "e"}, .with_boundaries = GENERATE(false, true)});
  crf.named_parameters()["transitions"].detach().mul_(spread);
  const torch::Tensor logits = spread * torch::randn({45, 5});
  const torch::Tensor tags = torch::randint(5, {45}, torch::kInt64);
  const auto results = [&](torch::ScalarType type) {
    crf.to(type);
    Tensors inputs = crf.parameters();
    std::erase_if(inputs, [](const torch::Tensor& parameter) { return !parameter.requires_grad(); });
    inputs.push_back(logits.to(type, false, /*copy=*/true).set_requires_grad(true));
    const torch::Tensor loss = crf.loss({inputs.back(), layout_of({3, 0, 1, 41})}, tags);
    Tensors all = torch::autograd::grad({loss}, inputs);
    all.push_back(loss.detach());
    return all;
  };
  const Tensors fast = results(torch::kFloat32);
  // The largest transitions would overflow as probabilities, so they fall back to the plain path in float32.
  const PlainKernels plain;
  check_tensors_close(fast, results(spread < 1000 ? torch::kFloat64 : torch::kFloat32));
}

TEST_CASE("the fused Adam step and the norms equal libtorch's", "[kernels]") {
  const bool decoupled = GENERATE(false, true);
  const auto results = [&](torch::ScalarType type) {
    torch::manual_seed(0);
    const torch::NoGradGuard no_grad;
    const torch::Tensor parameter = torch::randn({70001}).to(type);
    const AdamTensors tensors{{parameter}, {torch::zeros_like(parameter)}, {torch::zeros_like(parameter)}, {}};
    for (int64_t step = 1; step <= 5; ++step) {
      parameter.mutable_grad() = (torch::randn({70001}) * (torch::rand({70001}) < 0.5)).to(type);
      take_adam_step({step, 0.1, {0.8, 0.9}, 1e-3, 0.2, decoupled, 0.05}, tensors, 0.25);
    }
    return Tensors{parameter, tensors.exp_avgs[0], tensors.exp_avg_sqs[0], norms_of({parameter, tensors.exp_avgs[0]})};
  };
  check_tensors_close(results(torch::kFloat32), results(torch::kFloat64));
}

TEST_CASE("attention refuses shapes that do not fit its heads") {
  const Packed projections{torch::ones({3, 12}), std::make_shared<Layout>(std::vector<int64_t>{2, 1}, torch::kCPU)};
  CHECK(attend(projections, 2, 0).size(1) == 4);
  CHECK_THROWS_WITH(attend(projections, 3, 0), ContainsSubstring("3 heads"));
  CHECK(attend_once(torch::ones({2, 6}), projections, 3, 0).size(1) == 6);
  CHECK_THROWS_WITH(attend_once(torch::ones({2, 6}), projections, 4, 0), ContainsSubstring("4 heads"));
  CHECK_THROWS_WITH(attend_once(torch::ones({3, 6}), projections, 3, 0), ContainsSubstring("each sequence"));
}

}  // namespace trainer::test
