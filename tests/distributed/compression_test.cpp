#include "tests/engine/threaded_ranks.h"
#include "tests/support/runs.h"
#include "trainer/engine/gradients.h"

namespace trainer::test {
namespace {

/// The reduced gradients of parameters in one bucket, whose own are `sizes` on rank 0, and three times that on rank 1.
std::vector<std::vector<double>> compressed_means(torch::Dtype type, const std::vector<double>& sizes, bool as_views) {
  return on_threads(2, [&](Group& group) {
    const ModelView model = ones_named({"a", "b", "c", "d"});
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter,
                          {.reducer = {.gradient_as_bucket_view = as_views, .compression = type},
                           .non_finite = {.max_skipped_steps = 5}});
    std::vector<double> means;
    for (int step = 0; step < 2; ++step) {
      clear_gradients(tensors_of(model.parameters));
      torch::Tensor loss = torch::zeros({});
      for (size_t i = 0; i < sizes.size(); ++i) {
        loss = loss + model.parameters[i].tensor.sum() * sizes[i] * (1 + (2 * group.rank()));
      }
      engine.backward({.loss = loss});
      means = gradients_after(engine.finish_step(), model);
    }
    return means;
  });
}

}  // namespace

TEST_CASE("compression keeps gradients that are too small or too large for float16, beside ordinary ones") {
  const auto [type, precision] =
      GENERATE(table<torch::Dtype, double>({{torch::kFloat16, 0x1p-10}, {torch::kBFloat16, 0x1p-7}}));
  const bool as_views = GENERATE(false, true);
  const std::vector<double> sizes = {0.3, 3e-12, -7e9, 1e-30};
  const auto means = compressed_means(type, sizes, as_views);
  CHECK(means[0] == means[1]);
  for (size_t i = 0; i < sizes.size(); ++i) CHECK_THAT(means[0][i], WithinRel(2 * sizes[i], precision));
  CHECK_THAT(means[0][0], !WithinRel(0.6, 1e-6));  // It really was reduced in 16 bits.
}

TEST_CASE("compression hides no infinite gradient") {
  const torch::Dtype type = GENERATE(torch::kFloat16, torch::kBFloat16);
  const auto skipped = on_threads(2, [&](Group& group) {
    const ModelView model = ones_named({"weight"});
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter,
                          {.reducer = {.compression = type}, .non_finite = {.max_skipped_steps = 1}});
    engine.backward({.loss = (model.parameters[0].tensor - group.rank()).sqrt().sum()});
    return engine.finish_step().skipped;
  });
  CHECK(skipped == std::vector{true, true});
}

TEST_CASE_METHOD(Workspace, "`gradient_compression` trains nearly the same model, with idle ranks and many buckets") {
  const std::string common = on_ranks(3) + "'distributed.bucket_cap_mb': 0.004, validation_data_path: null,";
  const NamedTensors exact = train("bert", common).weights();
  const double fp16 =
      largest_difference(exact, train("bert", common + "'distributed.gradient_compression': 'fp16'").weights());
  const double bf16 =
      largest_difference(exact, train("bert", common + "'distributed.gradient_compression': 'bf16'").weights());
  CHECK(fp16 > 0);
  CHECK(fp16 < bf16);
  CHECK(bf16 < 0.01);
}

}  // namespace trainer::test
