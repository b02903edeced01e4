#include "trainer/api/parallel_training.h"

#include <format>

#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/usage_monitor.h"
#include "trainer/distributed/gradient_reducer.h"
#include "trainer/launch/exit_status.h"
#include "trainer/launch/signals.h"
#include "trainer/launch/supervisor.h"
#include "trainer/io/console.h"
#include "trainer/models/failures.h"
#include "trainer/engine/gradients.h"
#include "trainer/engine/control_record.h"

namespace trainer {
namespace {

/// There is no config here, so the help names the options.
std::vector<Diagnostic> without_config(std::vector<Diagnostic> diagnostics) {
  for (Diagnostic& diagnostic : diagnostics) {
    for (const std::string_view block : {"`trainer.unused_parameters.", "`trainer."}) {
      if (const size_t at = diagnostic.help.find(block); at != std::string::npos) {
        diagnostic.help.replace(at, block.size(), "`Options::");
      }
    }
  }
  return diagnostics;
}

std::vector<Treatment> examine_module(torch::nn::Module& model, const Parameters& parameters, size_t batches,
                                      const ParallelTraining::LossOf& loss_of, const ParallelTraining::Options& options,
                                      Group& group, Reporter& reporter) {
  std::vector<bool> fixed;
  for (const Parameter& parameter : parameters) {
    fixed.push_back(any_matches(options.no_grad, parameter.name));
    if (fixed.back()) parameter.tensor.set_requires_grad(false);
  }
  ProbeData data{.training_batches = batches, .phase_members = {std::vector(parameters.size(), true)}};
  data.prepare = [&](size_t index, size_t) -> ForwardPass {
    return [&loss_of, index] {
      const torch::Tensor loss = loss_of(index);
      return Output{loss, loss.defined() ? 1.0 : 0.0, {}};
    };
  };
  data.explain = [](const std::exception& error, size_t index, const ForwardPass&) {
    return Diagnostic(Code::backward_failed,
                      std::format("the backward pass of batch {} failed: {}", index, first_line_of_cause(error)));
  };
  Verdict verdict = judge(parameters, probe(model, parameters, data, group), fixed, {{}, "freeze", options.allow});
  if (has_errors(verdict.diagnostics)) throw Error(without_config(verdict.diagnostics));
  reporter.diagnose_all(without_config(verdict.diagnostics));
  return std::move(verdict.treatments);
}

}  // namespace

int launch(const std::vector<int64_t>& cuda_devices, const std::function<void(Group&, Reporter&)>& main) {
  Console console;
  return exit_status_of(console, [&] {
    DistributedOptions options;
    options.cuda_devices = cuda_devices;
    if (cuda_devices.empty()) throw Error(Code::out_of_range, "a job needs at least one device");
    options.check();
    supervise(place_ranks(options), {.timeout = options.timeout}, console, main);
  });
}

struct ParallelTraining::Parts {
  torch::nn::Module& model;
  Group& group;
  Reporter& reporter;
  Parameters parameters;
  std::vector<bool> reduced = std::vector<bool>(parameters.size());
  std::unique_ptr<UsageMonitor> usage = nullptr;
  std::unique_ptr<DataParallel> parallel = nullptr;
  int64_t step = 0;

  /// The parameters that train and are not reduced yet, which count as reduced from now on.
  std::vector<torch::Tensor> take_newcomers() {
    std::vector<torch::Tensor> newcomers;
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (usage->is_active(i) && !reduced[i]) newcomers.push_back(parameters[i].tensor);
      reduced[i] = usage->is_active(i);
    }
    return newcomers;
  }
};

ParallelTraining::ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group,
                                   Reporter& reporter, const Options& options)
    : parts_(std::make_unique<Parts>(model, group, reporter, parameters_of(model))) {
  move_to(model, group.device());
  Inventory inventory;
  inventory.add_model(model);
  if (auto disagreement = find_disagreement(group.gather(inventory.entries()))) throw Error(std::move(*disagreement));
  broadcast_state(model, group);
  parts_->usage = std::make_unique<UsageMonitor>(
      parts_->parameters, examine_module(model, parts_->parameters, batches, loss_of, options, group, reporter),
      options.allow, std::nullopt);
  parts_->parallel = std::make_unique<DataParallel>(group, parts_->take_newcomers(), DistributedOptions());
}

ParallelTraining::~ParallelTraining() = default;

double ParallelTraining::backward(const torch::Tensor& loss, double weight) {
  auto& [model, group, reporter, parameters, reduced, usage, parallel, step] = *parts_;
  if (step > 0 && step % DistributedOptions().check_replicas_every == 0) check_replicas(parameters, step, group);
  group.begin_step(++step);
  group.announce(std::format("the backward pass of step {}", step));
  const std::vector<torch::Tensor> tensors = tensors_of(parameters);
  const std::vector<bool> all(parameters.size(), true);
  const bool counts = loss.defined() && weight > 0;
  clear_gradients(tensors);
  usage->begin_batch();
  parallel->backward_and_average(counts ? loss * weight : torch::Tensor());

  ControlRecord record{.weight = counts ? weight : 0,
                    .loss_sum = counts ? loss.item<double>() * weight : 0,
                    .stops = stop_requested() ? 1.0 : 0.0,
                    .reached = usage->finish_batch(
                        all, [] { return ""; }, step, group.rank()),
                    .trainable = {}};
  const bool own_loss_is_finite = std::isfinite(record.loss_sum);
  record.sum_over(group);
  if (record.stops > 0) throw Interrupted();
  usage->finish_step(all, record.reached, step, reporter);
  parallel->admit(parts_->take_newcomers());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!record.reached[i]) clear_gradients({tensors[i]});
  }
  group.broadcast(model.buffers());
  group.announce(std::format("the loop, after step {}", step));
  if (record.weight == 0) return 0;
  if (std::isfinite(record.loss_sum) && scale_and_check_gradients(tensors, group.size() / record.weight)) {
    return record.loss_sum / record.weight;
  }

  Diagnostic diagnostic(Code::non_finite, std::format("the {} is not finite in step {}",
                                                      std::isfinite(record.loss_sum) ? "gradient" : "loss", step));
  for (int rank = 0; const Json& finite : group.gather(own_loss_is_finite)) {
    if (finite == false) diagnostic.with_note(std::format("it comes from rank {}", rank)).ranks.push_back(rank);
    ++rank;
  }
  throw Error(diagnostic);
}

}  // namespace trainer
