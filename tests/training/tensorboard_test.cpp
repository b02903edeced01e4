#include "tests/support/event_reader.h"
#include "tests/support/runs.h"

namespace trainer::test {
namespace {

Run train_with_tensorboard(Workspace& workspace) {
  // Two epochs of seven steps, of which only the first is validated.
  const std::string overrides = on_ranks(2) + R"(
    'trainer.optimizer': {type: 'sgd', lr: 0.125}, 'trainer.grad_norm': true,
    'trainer.callbacks': [{type: 'should_validate_callback', validation_interval: 2}, {type: 'tensorboard',
      summary_interval: 1, distribution_interval: 7, batch_size_interval: 7, should_log_parameter_statistics: true,
      should_log_learning_rate: true}],)";
  const Run first = workspace.train("words", overrides + "'trainer.num_epochs': 1");
  return workspace.recover("words", first.folder, overrides);
}

void check_logged_events(const Run& result, const Json& events) {
  const Json& training = events.at("train");
  const auto last = [&](const std::string& tag) { return training.at(tag).back().at(1).get<double>(); };

  CHECK(training.at("train/batch_loss").size() == 14);
  CHECK(training.at("train/loss").back().at(0) == 2);
  CHECK_THAT(last("train/loss"), WithinRel(result.metrics().at("training_loss").get<double>(), 1e-6));
  CHECK(events.at("validation").at("validation/accuracy").size() == 1);
  double losses = 0;
  double norms = 0;
  for (size_t i = 0; i < 14; ++i) {
    losses += training["train/batch_loss"].at(i).at(1).get<double>();
    norms += i < 7 ? 0 : training.at("gradient_norm").at(i).at(1).get<double>();
  }
  CHECK_THAT(last("train/batch_loss_mov_avg"), WithinRel(losses / 14, 1e-6));
  CHECK_THAT(norms / 7, WithinRel(result.metrics().at("training_grad_norm").get<double>(), 1e-6));
  CHECK(last("train/batch_size") == 1);
  CHECK(last("train/mean_batch_size") == 7);

  const std::string name = "_classification_layer.weight";
  const torch::Tensor weight = last_checkpoint(result).at("model/" + name);
  const Json& histogram = training.at("parameter_histogram/" + name).back().at(1);
  CHECK(last("learning_rate/" + name) == 0.125);
  CHECK(histogram.at("num") == weight.numel());
  CHECK(histogram.at("bucket_limit").back() == weight.max().item<double>());
  // Plain SGD ties the update's size to the gradient's mean and deviation.
  const auto count = static_cast<double>(weight.numel());
  const double gradient =
      std::hypot(std::sqrt(count - 1) * last("gradient_std/" + name), std::sqrt(count) * last("gradient_mean/" + name));
  CHECK_THAT(last("gradient_update/" + name), WithinRel(0.125 * gradient / weight.norm().item<double>(), 1e-4));
}

}  // namespace

TEST_CASE_METHOD(Workspace, "the tensorboard callback logs scalars and histograms, across a recovery") {
  const Run result = train_with_tensorboard(*this);
  check_logged_events(result, read_events(result.folder / "log"));
}

TEST_CASE_METHOD(Workspace, "TensorBoard reads the callback's scalars and histograms, across a recovery", "[live]") {
  const Run result = train_with_tensorboard(*this);
  run_tensorboard("read_events.py", {result.folder / "log", *this / "events"});
  check_logged_events(result, json_in(path() / "events"));
}

}  // namespace trainer::test
