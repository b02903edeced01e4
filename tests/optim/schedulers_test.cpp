#include "tests/support/configs.h"
#include "trainer/optim/scheduler.h"

namespace trainer::test {

TEST_CASE("linear_with_warmup counts steps from 1, as AllenNLP does") {
  const auto [options, expected] = GENERATE(table<std::string, std::vector<double>>({
      {"warmup_steps: 2", {6, 12, 9, 6, 3, 0}},
      {"warmup_steps: 0", {10, 8, 6, 4, 2, 0}},
      {"warmup_steps: 1, num_epochs: 1, num_steps_per_epoch: 4", {12, 8, 4, 0, 0, 0}},
  }));
  const auto optimizer = build<Optimizer>("{type: 'sgd', lr: 12}", Parameters{});
  const auto scheduler =
      build<Scheduler>("{type: 'linear_with_warmup', " + options + "}", *optimizer, TrainingLength{2, 3});
  for (int64_t step = 0; const double rate : expected) {
    scheduler->before_update(++step);
    CHECK_THAT(optimizer->groups().back().rate, WithinAbs(rate, 1e-12));
  }
}

TEST_CASE("gradual unfreezing unfreezes one group each epoch, but never a parameter that began frozen") {
  Parameters parameters;
  for (const char* name : {"low", "low.fixed", "middle", "top"}) {
    parameters.push_back({name, torch::ones({1}).set_requires_grad(parameters.size() != 1), {}, ""});
  }
  const auto optimizer = build<Optimizer>(
      "{type: 'sgd', lr: 1, parameter_groups: [[[name], {}] for name in ['low', 'middle', 'top']]}", parameters);
  const auto scheduler =
      build<Scheduler>("{type: 'slanted_triangular', gradual_unfreezing: true}", *optimizer, TrainingLength{4, 1});
  Strings learning;
  for (int64_t epoch = 0; epoch < 4; ++epoch) {
    scheduler->begin_epoch(epoch);
    scheduler->before_update(epoch + 1);
    std::string& marks = learning.emplace_back();
    for (const Parameter& parameter : parameters) marks += parameter.tensor.requires_grad() ? '+' : '-';
  }
  CHECK(learning == Strings{"---+", "--++", "+-++", "+-++"});
}

TEST_CASE("reduce_on_plateau waits, lowers the rate, and cools down") {
  const auto [options, expected] = GENERATE(table<std::string, std::vector<double>>({
      {"mode: 'max', patience: 1", {8, 8, 8, 4, 4, 4, 2}},
      {"mode: 'max', patience: 0, cooldown: 1", {8, 8, 4, 4, 4, 2, 2}},
      {"mode: 'max', patience: 0, min_lr: 3", {8, 8, 4, 3, 3, 3, 3}},
      {"mode: 'max', patience: 0, eps: 3", {8, 8, 4, 4, 4, 4, 4}},
      {"mode: 'max', patience: 1, threshold: 1.5, threshold_mode: 'abs'", {8, 8, 4, 4, 4, 4, 2}},
      {"mode: 'max', patience: 2, threshold: 0.6", {8, 8, 8, 8, 4, 4, 4}},
      {"mode: 'min', patience: 2", {8, 8, 8, 4, 4, 4, 2}},
  }));
  CAPTURE(options);
  const auto optimizer = build<Optimizer>("{type: 'sgd', lr: 8}", Parameters{});
  const auto scheduler =
      build<Scheduler>("{type: 'reduce_on_plateau', factor: 0.5, " + options + "}", *optimizer, TrainingLength{});
  std::vector<double> rates;
  for (const double score : {1, 2, 2, 1, 3, 3, 3}) {
    scheduler->after_epoch(score);
    rates.push_back(optimizer->groups().back().rate);
  }
  CHECK(rates == expected);
}

}  // namespace trainer::test
