// standing_checks CONFIG [OVERRIDES...]: times training steps, and each check by itself, on the config's ranks.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "trainer/api/builtins.h"
#include "trainer/engine/gradients.h"
#include "trainer/io/console.h"
#include "trainer/kernels/norms.h"
#include "trainer/launch/supervisor.h"
#include "trainer/training/train_state.h"

namespace trainer {
namespace {

double milliseconds_of(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median_of(const std::function<double()>& measure) {
  constexpr size_t kRepeats = 31;
  std::vector<double> values(kRepeats);
  std::ranges::generate(values, measure);
  std::ranges::sort(values);
  return values[kRepeats / 2];
}

double median_milliseconds(const std::function<void()>& action) {
  return median_of([&] { return milliseconds_of(action); });
}

/// The gradients' norms show whether they are finite. They are timed inside a step, on its own gradients, after a pass
/// over the weights has evicted the gradients from the CPU caches.
double finiteness_cost(const std::vector<torch::Tensor>& parameters,
                       const std::function<void(const Optimizers::UpdateHook&)>& run_step) {
  return median_of([&] {
    double cost = 0;
    run_step([&](const Update&) {
      std::ignore = norms_of(parameters);
      cost = milliseconds_of([&] { std::ignore = read_norms_and_scalars(parameters, {}, norms_of); });
    });
    return cost;
  });
}

/// Each batch's graph is searched for users' hooks and for missing second derivatives.
double graph_cost(const RunInputs& inputs, TrainState& state, torch::Device device) {
  const BatchPlan plan = inputs.experiment.training_plan(*inputs.data.train, 0);
  torch::Tensor loss = run_forward(state.model(), inputs.data.train->batch(plan.front(), device)).loss;
  GradientHooks hooks(tensors_of(state.engine().model().parameters));
  KernelFallback kernels;
  return median_milliseconds([&] {
    std::ignore = hooks.are_visible(kernels.run([&] { return loss; }, device, [] {}));
    const GradientStash earlier(tensors_of(state.engine().model().parameters));
    std::ignore = earlier.received();
    std::ignore = state.engine().forward_state().has_new_shapes();
  });
}

void measure(RunInputs& inputs, int64_t check_replicas_every, Group& group, Reporter& reporter) {
  TrainState state(inputs, group, reporter);
  int64_t epoch = 0;
  const auto run_step = [&](const Optimizers::UpdateHook& before_update) {
    const BatchPlan plan = inputs.experiment.training_plan(*inputs.data.train, epoch);
    state.step(plan, {epoch, 0}, epoch + 1, /*wants_save=*/false, before_update);
    ++epoch;
  };
  const double step = median_milliseconds([&] { run_step([](const Update&) {}); });

  const ParameterInfos& parameters = state.engine().model().parameters;
  const UsagePolicy policy;
  UsageMonitor usage(parameters, policy);
  const std::vector<bool> all(parameters.size(), true);
  const auto keep_record = [&] {
    for (const char* activity : {"forward", "backward", "reduction", "update"}) group.announce_in_step(activity);
    usage.check_batch(all, all, {}, 1, group.rank());
    ControlRecord record(parameters.size(), group.size());
    record.all_reduce(group);
    usage.finish_step(all, record.reached, 1, reporter);
  };
  const std::vector<std::pair<std::string, double>> costs = {
      {"finite gradients", finiteness_cost(tensors_of(parameters), run_step)},
      {"usage, control record, heartbeats", median_milliseconds(keep_record)},
      {"the graph, inner gradients, buffers", graph_cost(inputs, state, group.device())},
      {"replica checksums, a step's share",
       median_milliseconds([&] { state.engine().check_replicas(1); }) / static_cast<double>(check_replicas_every)},
  };
  const auto row = [&](std::string_view name, double time) {
    reporter.say(fmt::format("{:<36}{:8.2f} ms{:8.2f}%", name, time, 100 * time / step));
  };
  row("a step", step);
  double total = 0;
  for (const auto& [name, time] : costs) {
    row(name, time);
    total += time;
  }
  row("all checks", total);
}

void run(const std::string& file, const std::vector<std::string>& overrides, Reporter& console) {
  const Config config(read_source(file), overrides);
  RunInputs inputs(config, builtin_registry(), console);
  inputs.load(console);
  DistributedOptions alone;
  alone.cuda_devices = {-1};
  const DistributedOptions distributed = inputs.experiment.distributed.value_or(alone);
  supervise(place_ranks(distributed), {}, console, [&](Group& group, Reporter& reporter) {
    inputs.pretrained.report_to(reporter);
    measure(inputs, distributed.check_replicas_every, group, reporter);
  });
}

}  // namespace
}  // namespace trainer

int main(int argc, char** argv) {
  trainer::Console console;
  try {
    if (argc < 2) throw trainer::Error(trainer::Code::missing_key, "usage: standing_checks CONFIG [OVERRIDES...]");
    trainer::run(argv[1], {argv + 2, argv + argc}, console);
  } catch (const trainer::Error& error) {
    console.diagnose_all(error.diagnostics());
    return error.exit_status();
  }
  return 0;
}
