#include "tests/engine/threaded_ranks.h"
#include "tests/support/runs.h"
#include "trainer/engine/gradients.h"

namespace trainer::test {
namespace {

constexpr const char* kFloat16Amp = "'trainer.use_amp': true, 'trainer.amp_dtype': 'float16',";

/// A step in which the gradient, `size`, passes through float16.
ControlRecord step_through_float16(GradientEngine& engine, double size) {
  const torch::Tensor& weight = engine.model().parameters.front().tensor;
  clear_gradients({weight});
  const ForwardPass forward = [&] { return weight.to(torch::kFloat16).to(torch::kFloat32).sum() * size; };
  engine.backward({.loss = forward(), .info = {.forward = forward}});
  return engine.finish_step();
}

}  // namespace

TEST_CASE("loss scaling keeps a gradient that float16 would flush to zero") {
  const bool scales = GENERATE(false, true);
  Group alone(torch::kCPU);
  RecordingReporter reporter;
  GradientEngine engine(ones_named({"weight"}), alone, reporter, {.scales_loss = scales});
  CHECK(gradients_after(step_through_float16(engine, 0x1p-28), engine.model()).front() == (scales ? 0x1p-28 : 0));
}

TEST_CASE("an overflow on one rank skips the step on both, and halves the scale until the gradient fits") {
  const auto histories = on_threads(2, [](Group& group) {
    RecordingReporter reporter;
    GradientEngine engine(ones_named({"weight"}), group, reporter, {.scales_loss = true});
    std::vector<double> history;
    for (int step = 0; step < 3; ++step) {
      const ControlRecord record = step_through_float16(engine, group.rank() == 1 ? 200 : 2);
      history.insert(history.end(), {gradients_after(record, engine.model()).front(), engine.loss_scale().value()});
    }
    history.push_back(static_cast<double>(reporter.diagnostics.size()));
    return history;
  });
  CHECK(histories[0] == std::vector<double>{-1, 512, -1, 256, 101, 256, 0});
  CHECK(histories[1] == histories[0]);
}

TEST_CASE("the loss scale doubles after 2,000 good steps, across a checkpoint") {
  LossScaler before;
  before.back_off();
  for (int step = 0; step < 1999; ++step) before.count_good_step();
  LossScaler after;
  after.restore(before.state());
  CHECK(after.scale() == 512);
  after.count_good_step();
  CHECK(after.scale() == 1024);
}

TEST_CASE_METHOD(Workspace, "a float16 run survives overflows on one rank, and resumes with its scale") {
  add_rare_word(11);
  const std::string common = on_ranks(2) + kFloat16Amp + "'model.oddity': 'overflow',";
  const Run first = train("odd", common + "'trainer.num_epochs': 1");
  CHECK_THAT(first.err, ContainsSubstring("2 CPU ranks, float16 with loss scaling"));
  CHECK(first.diagnostics().empty());
  CHECK(first.metrics().at("training_skipped_steps") == 1);
  CHECK(first.metrics().at("training_loss_scale") == 512);

  const Run uninterrupted = train("odd", common);
  CHECK(uninterrupted.metrics().at("training_loss_scale") == 256);
  check_identical_result(uninterrupted, recover("odd", first.folder, common));
  const std::string alone =
      "distributed: null, 'trainer.num_gradient_accumulation_steps': 2, 'model.oddity': 'overflow',";
  CHECK(train("odd", alone + kFloat16Amp).metrics().at("training_loss_scale") == 256);
}

TEST_CASE_METHOD(Workspace, "under loss scaling, a loss or a gradient that no scale makes finite is still an error") {
  add_rare_word(11);
  const auto [oddity, said] = GENERATE(table<std::string, std::string>(
      {{"nan", "the loss is not finite in step 3"}, {"singular", "the gradient of `sqrt`"}}));
  const Run result = train("odd", on_ranks(2) + kFloat16Amp + "'model.oddity': '" + oddity + "'", 3);
  CHECK(codes_of(result.diagnostics()) == Strings{"non-finite"});
  CHECK_THAT(result.err, ContainsSubstring(said));
}

}  // namespace trainer::test
