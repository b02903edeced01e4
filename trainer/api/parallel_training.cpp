#include "trainer/api/parallel_training.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/random_state.h"
#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"
#include "trainer/io/console.h"
#include "trainer/kernels/choice.h"
#include "trainer/kernels/fallback.h"
#include "trainer/launch/exit_status.h"
#include "trainer/launch/signals.h"
#include "trainer/launch/supervisor.h"
#include "trainer/training/engine_setup.h"

namespace trainer {
namespace {

ModelView view_on_device(torch::nn::Module& model, const ParallelTraining::Options& options,
                         const std::vector<ParallelTraining::Phase>& phases, torch::Device device) {
  move_to(model, device);
  Parameters parameters = parameters_of(model);
  for (const Regex& regex : options.pretrained) check_matches(regex, parameters);
  for (const ParallelTraining::Phase& phase : phases) {
    for (const Regex& regex : phase.parameters) check_matches(regex, parameters);
  }
  for (Parameter& parameter : parameters) {
    parameter.pretrained = parameter.pretrained || any_matches(options.pretrained, parameter.name);
  }
  return view_of(model, parameters);
}

EngineOptions engine_options(const ParallelTraining::Options& options,
                             const std::vector<ParallelTraining::Phase>& phases) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Error(Code::out_of_range, message);
  };
  require(options.bucket_cap_mb > 0 && options.bucket_cap_mb <= 1e6,
          "`Options::bucket_cap_mb` must be above 0, and at most a million");
  require(options.check_replicas_every >= 1, "`Options::check_replicas_every` must be at least 1");
  require(!phases.empty(), "`ParallelTraining` needs at least one phase");
  if (options.average_buffers && !options.broadcast_buffers) {
    throw Error(Code::conflicting_options, "`Options::average_buffers` needs `broadcast_buffers`");
  }
  EngineOptions engine{
      .reducer = {options.bucket_cap_mb, options.gradient_as_bucket_view},
      .buffers = buffer_policy(options.broadcast_buffers, options.average_buffers),
      .check_replicas_every = options.check_replicas_every,
      .usage = {.no_grad = matching(options.no_grad),
                .allow = matching(options.allow),
                .find_unused_parameters = options.find_unused_parameters,
                .names = {.no_grad = "Options::no_grad",
                          .allow = "Options::allow",
                          .find_unused_parameters = "Options::find_unused_parameters",
                          .average_buffers = "`Options::average_buffers`"}},
      .non_finite = {.replay_help = "call `backward_batch` in place of `backward`, which traces it to its operation"},
      .phases = {}};
  for (const ParallelTraining::Phase& phase : phases) engine.phases.push_back({phase.name, matching(phase.parameters)});
  return engine;
}

/// Makes each call of `forward` draw the random numbers that the generators would give now.
ForwardPass with_current_randomness(ForwardPass forward, torch::Device device) {
  return [forward = std::move(forward), state = RandomState(device)] {
    state.restore();
    return forward();
  };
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

/// Turns the user's calls into the engine's steps, phases and epochs.
class ParallelTraining::Loop {
 public:
  Loop(torch::nn::Module& model, size_t batches, std::vector<Phase> phases, Group& group, Reporter& reporter,
       const Options& options)
      : batches_(batches),
        phases_(std::move(phases)),
        group_(group),
        engine_(view_on_device(model, options, phases_, group.device()), group, reporter,
                engine_options(options, phases_)),
        tensors_(tensors_of(engine_.model().parameters)),
        batches_in_epoch_(phases_.size()) {
    const auto batch = [this](size_t index, size_t phase) { return info_of(index, phase); };
    const ProbeResult probed = engine_.probe({.training_batches = batches, .batch = batch});
    engine_.apply(probed);
    runs_backward_ = probed.findings.runs_backward;
    if (std::ranges::count(group.gather(kernels_.is_needed()), Json(true)) > 0) stay_plain();
  }

  void select_phase(const std::string& name) {
    if (in_step_) {
      throw Error(Code::conflicting_options, "`select_phase` cannot come between `accumulate` and `backward`");
    }
    std::vector<std::string> names;
    for (const Phase& phase : phases_) names.push_back(phase.name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      std::erase(names, "");
      throw Error(Diagnostic(Code::unknown_phase, fmt::format("there is no phase `{}`", name))
                      .with_help(suggest(name, names, "phases")));
    }
    phase_ = static_cast<size_t>(found - names.begin());
  }

  void add(const torch::Tensor& loss, double weight, bool is_last) {
    if (runs_backward_ && loss.defined()) {
      throw Error(
          Diagnostic(Code::conflicting_options, "the forward pass calls `backward`, and those gradients would be lost")
              .with_help("call `backward_batch` and `accumulate_batch`, which count them"));
    }
    begin();
    if (loss.defined()) engine_.backward({.loss = loss, .weight = weight, .synchronize = is_last});
  }

  void add_batch(size_t index, double weight, bool is_last) {
    begin();
    if (index >= batches_) return;
    group_.announce_in_step("the forward pass");
    const BatchInfo info = info_of(index, phase_);
    engine_.begin_batch();
    torch::Tensor loss;
    const Duration seconds = time_on(group_.device(), [&] { loss = loss_of(index, phase_); });
    engine_.backward(
        {.loss = loss, .weight = weight, .synchronize = is_last, .forward_seconds = seconds, .info = info});
  }

  double finish() {
    in_step_ = false;
    const ControlRecord record =
        engine_.finish_step({.wants_stop = stop_requested(), .fell_back = kernels_.is_needed()});
    if (record.fallbacks > 0) stay_plain();
    if (record.stops > 0) throw Interrupted();
    scale_gradients(tensors_, record.gradient_scale);
    count_batches(record.batches);
    group_.announce("the loop");
    return record.weight > 0 ? record.weighted_loss_sum / record.weight : 0;
  }

 private:
  torch::Tensor loss_of(size_t index, size_t phase) {
    return kernels_.run([&] { return phases_[phase].loss_of(index); }, group_.device(),
                        [this] { clear_gradients(tensors_); });
  }

  /// Turns the fused kernels off for good, also in the forward passes that the user's loop runs itself.
  void stay_plain() {
    kernels_.stay_plain();
    if (!plain_) plain_.emplace();
  }

  [[nodiscard]] BatchInfo info_of(size_t index, size_t phase) {
    const auto forward = [this, index, phase] { return loss_of(index, phase); };
    return {.forward = with_current_randomness(forward, group_.device()),
            .origin = [index] { return fmt::format("the index {}", index); }};
  }

  void begin() {
    if (std::exchange(in_step_, true)) return;
    // A new step begins when the phase repeats or goes back to an earlier one.
    if (step_ == 0 || phase_ <= last_phase_) ++step_;
    last_phase_ = phase_;
    clear_gradients(tensors_);
    engine_.begin_step(step_, phase_);
  }

  /// An epoch is over when each phase has processed `batches_` batches.
  void count_batches(double count) {
    batches_in_epoch_[phase_] += static_cast<size_t>(count);
    if (std::ranges::min(batches_in_epoch_) < batches_) return;
    std::ranges::fill(batches_in_epoch_, 0);
    engine_.finish_epoch();
  }

  size_t batches_;
  std::vector<Phase> phases_;
  Group& group_;
  GradientEngine engine_;
  std::vector<torch::Tensor> tensors_;
  std::vector<size_t> batches_in_epoch_;  ///< By phase, over all ranks.
  KernelFallback kernels_;
  std::optional<PlainKernels> plain_;
  bool runs_backward_ = false;
  size_t phase_ = 0;
  size_t last_phase_ = 0;
  int64_t step_ = 0;
  bool in_step_ = false;
};

ParallelTraining::ParallelTraining(torch::nn::Module& model, size_t batches, const LossOf& loss_of, Group& group,
                                   Reporter& reporter, const Options& options)
    : ParallelTraining(model, batches, std::vector<Phase>{{"", {Regex(".")}, loss_of}}, group, reporter, options) {}

ParallelTraining::ParallelTraining(torch::nn::Module& model, size_t batches, std::vector<Phase> phases, Group& group,
                                   Reporter& reporter, const Options& options)
    : loop_(std::make_unique<Loop>(model, batches, std::move(phases), group, reporter, options)) {}

ParallelTraining::~ParallelTraining() = default;

double ParallelTraining::backward(const torch::Tensor& loss, double weight) {
  loop_->add(loss, weight, /*is_last=*/true);
  return loop_->finish();
}

void ParallelTraining::accumulate(const torch::Tensor& loss, double weight) {
  loop_->add(loss, weight, /*is_last=*/false);
}

double ParallelTraining::backward_batch(size_t index, double weight) {
  loop_->add_batch(index, weight, /*is_last=*/true);
  return loop_->finish();
}

void ParallelTraining::accumulate_batch(size_t index, double weight) {
  loop_->add_batch(index, weight, /*is_last=*/false);
}

void ParallelTraining::select_phase(const std::string& name) { loop_->select_phase(name); }

}  // namespace trainer
