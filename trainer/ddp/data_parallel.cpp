#include "trainer/ddp/data_parallel.h"

#include <ATen/autocast_mode.h>
#include <torch/utils.h>

#include <algorithm>

#include "trainer/ddp/replay_scope.h"
#include "trainer/diagnosis/autograd_nodes.h"
#include "trainer/diagnosis/exceptions.h"
#include "trainer/engine/gradients.h"

namespace trainer {
namespace {

/// Flags that travel in a step's control record. After the reduction, each is the logical OR over the ranks.
struct StepVotes {
  UsageCheck::Votes usage;
  bool is_non_finite = false;
  bool uses_float16 = false;
  bool cannot_replay = false;
  bool has_bypass = false;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    visit(is_non_finite);
    visit(uses_float16);
    visit(cannot_replay);
    visit(has_bypass);
    visit(usage.has_optimizer);
    visit(usage.has_updated);
    for (auto&& flag : usage.is_optimized) visit(flag);
    for (auto&& flag : usage.is_nonzero) visit(flag);
  }
};

EngineOptions attached_options(const DataParallelOptions& options) {
  EngineOptions engine;
  engine.reducer = options.reducer;
  engine.buffers = options.average_buffers ? BufferPolicy::average : BufferPolicy::broadcast;
  engine.usage.allow = [](const std::string&) { return true; };  // The script may unfreeze any parameter.
  engine.initial_sync = options.initial_sync;
  engine.is_attached = true;
  return engine;
}

}  // namespace

DataParallel::DataParallel(ModelView model, std::shared_ptr<Coordinator> coordinator, DataParallelOptions options,
                           ScriptHooks script)
    : coordinator_(std::move(coordinator)),
      options_(std::move(options)),
      script_(std::move(script)),
      policy_(script_policy(options_.exemptions)),
      member_(coordinator_->next_member()),
      group_(coordinator_->backends(), model.parameters.front().tensor.device()),
      log_(options_, script_, *coordinator_, member_),
      engine_(std::move(model), group_, log_, attached_options(options_)),
      probe_(engine_.model(), group_.device()),
      usage_(engine_.model(), policy_, probe_, log_),
      replicas_(engine_.model(), script_, probe_, log_, group_),
      non_finite_(engine_.model(), script_, log_, group_) {
  if (options_.skips_unused) engine_.freeze_all();
  engine_.watch_gradients([this] { begin_backward(/*is_through_output=*/false); });
  const auto is_reducing_unevenly = [this] {
    return engine_.is_in_backward() && !active_.empty() && std::ssize(active_) < group_.size();
  };
  coordinator_->add(member_,
                    {options_.name, is_reducing_unevenly, [this](const auto& active) { reduce_as_joined(active); }});
}

DataParallel::~DataParallel() { coordinator_->remove(member_); }

Coordinator::Waiting DataParallel::waiting() {
  return {options_.stall_timeout, script_.where, [this](const Diagnostic& finding) {
            log_.diagnose_locally(finding);
            log_.throw_pending();
          }};
}

void DataParallel::guarded(const std::function<void()>& action) {
  try {
    action();
    log_.throw_pending();
  } catch (const Error& error) {
    has_thrown_ = true;
    script_.raise(error);
  }
}

void DataParallel::begin_forward(const std::vector<torch::Tensor>& inputs, bool is_training) {
  if (ReplayScope::is_active()) return;
  ++open_forwards_;
  if (engine_.recover()) active_.clear();
  const torch::DeviceType type = group_.device().type();
  uses_float16_ |= at::autocast::is_autocast_enabled(type) && at::autocast::get_autocast_dtype(type) == torch::kHalf;
  if (torch::GradMode::is_enabled() && !engine_.is_in_backward()) {
    engine_.watch_gradients([this] { begin_backward(/*is_through_output=*/false); });
  }
  probe_.begin_forward(inputs, is_training);
}

void DataParallel::end_forward(const std::vector<torch::Tensor>& outputs, const Call& call) {
  if (ReplayScope::is_active()) return;
  --open_forwards_;
  probe_.end_forward(outputs);
  synchronizes_buffers_ = call.synchronize_buffers;
  const auto is_trainable = [](const ParameterInfo& parameter) { return parameter.tensor.requires_grad(); };
  if (torch::GradMode::is_enabled() && std::ranges::any_of(model().parameters, is_trainable)) {
    const OperationWatch::Pause pause;
    expectation_ = call.synchronize ? Expectation::step : Expectation::accumulation;
    std::erase_if(synchronizing_outputs_, [](const OutputNode& node) { return node.expired(); });
    for (const torch::Tensor& output : outputs) watch_output(output, call.synchronize);
    non_finite_.note_outputs(outputs);
  }
  guarded([this] { report_probe(); });
}

// With re-entrant checkpointing the first gradient may come from an inner pass. The output's node is in the outer pass.
void DataParallel::watch_output(const torch::Tensor& output, bool synchronize) {
  if (!output.grad_fn()) return;
  auto node = std::make_shared<const torch::autograd::Node* const>(output.grad_fn().get());
  if (synchronize) synchronizing_outputs_.emplace_back(node);
  output.grad_fn()->add_pre_hook(std::make_unique<NodePreHook>([weak = weak_from_this(), node] {
    const std::shared_ptr<DataParallel> self = weak.lock();
    if (self && is_whole_backward_pass()) self->begin_backward(/*is_through_output=*/true);
  }));
}

bool DataParallel::passes_synchronizing_output() {
  const auto& graph = *torch::autograd::get_current_graph_task_nodes_in_graph();
  return std::ranges::any_of(synchronizing_outputs_, [&](const OutputNode& output) {
    const auto node = output.lock();
    return node && graph.contains(const_cast<torch::autograd::Node*>(*node));  // NOLINT(*-const-cast)
  });
}

void DataParallel::begin_backward(bool is_through_output) {
  const std::scoped_lock lock(starting_);
  if (ReplayScope::is_active() || engine_.is_in_backward()) return;
  engine_.recover();
  active_.clear();
  probe_.begin_backward();
  runs_backward_itself_ |= open_forwards_ > 0;
  const bool is_step = expectation_ == Expectation::step || passes_synchronizing_output();
  const bool is_bypass = !is_step && !is_through_output && expectation_ == Expectation::nothing && open_forwards_ == 0;
  guarded([&] {
    if (is_step) {
      script_.before_reduction();
      active_ = coordinator_->begin_reduction(member_, waiting());
    }
    engine_.enter_backward({.synchronize = is_step, .after_backward = [this, is_step, is_bypass] {
                              guarded([&] { end_backward(is_step, is_bypass); });
                            }});
  });
}

void DataParallel::end_backward(bool is_step, bool is_bypass) {
  const torch::NoGradGuard no_grad;
  // An inner pass ends inside a node of the outer one, which has more gradients to come.
  if (!torch::autograd::get_current_node()) expectation_ = Expectation::nothing;
  probe_.end_backward(engine_.finish_backward());
  if (is_step) finish_step();
  if (is_bypass && !shares_parameters_) replicas_.note_bypass();
  report_probe();
}

void DataParallel::finish_step() {
  const std::vector<int> active = std::exchange(active_, {});
  const bool is_even = std::ssize(active) == group_.size();
  has_joined_ |= !is_even;
  const bool needs_norms = non_finite_.is_on() || usage_.needs_norms();
  const std::vector<double> norms = needs_norms ? gradient_norms_of(model().parameters) : std::vector<double>();
  StepVotes votes{.usage = usage_.vote(norms),
                  .is_non_finite = non_finite_.vote(norms),
                  .uses_float16 = uses_float16_ || probe_.uses_float16(),
                  .cannot_replay = runs_backward_itself_ || !is_even,
                  .has_bypass = replicas_.has_bypass()};
  std::vector<double> extras;
  votes.for_each([&](bool flag) { extras.push_back(flag ? 1 : 0); });
  const int source = is_even ? 0 : active.back();
  const ControlRecord record =
      engine_.finish_reduction(std::move(extras), synchronizes_buffers_ ? std::optional(source) : std::nullopt);
  auto next = record.extras.begin();
  votes.for_each([&](auto&& flag) { flag = *next++ > 0; });
  if (!divides_by_all_ranks_) {
    scale_gradients(tensors_of(model().parameters), group_.size() / static_cast<double>(active.size()));
  }

  ++steps_;
  usage_.finish_step(record, votes.usage, group_);
  non_finite_.finish_step(steps_, {votes.is_non_finite, votes.uses_float16, !votes.cannot_replay});
  if (is_even) replicas_.finish_step(steps_, {votes.has_bypass, has_hook_, has_joined_});
  coordinator_->end_reduction();
  script_.after_reduction();
}

void DataParallel::report_probe() {
  for (const Diagnostic& mistake : probe_.take_mistakes()) log_.diagnose_locally(mistake);
  if (has_reported_buffers_ || steps_ < 2 || group_.size() == 1) return;
  has_reported_buffers_ = true;
  StateWrites writes = probe_.findings().writes;
  // A write that does not depend on the batch is the same on all ranks. `ReplicaCheck` reports writes to parameters.
  std::erase_if(writes, [&](const auto& entry) {
    return entry.second.is_parameter || !entry.second.from_data || options_.exemptions.is_synchronized(entry.first);
  });
  const BufferPolicy policy = synchronizes_buffers_ ? attached_options(options_).buffers : BufferPolicy::local;
  for (const Diagnostic& note : diagnose_writes(writes, model(), policy, policy_.names)) log_.diagnose_locally(note);
}

void DataParallel::note_update(const std::vector<torch::Tensor>& tensors) {
  if (!ReplayScope::is_active()) guarded([&] { usage_.note_update(tensors); });
}

void DataParallel::set_communication_hook(ReducerOptions::HookFactory make_hook) {
  engine_.set_communication_hook(std::move(make_hook));
  has_hook_ = true;
}

void DataParallel::shadow_reduction() {
  guarded([this] { coordinator_->shadow_reduction(waiting()); });
}

void DataParallel::reduce_as_joined(const std::vector<int>& active) {
  const GradientStash own(tensors_of(model().parameters));
  active_ = active;
  engine_.reduce_without_batch();
  const torch::NoGradGuard no_grad;
  finish_step();
}

int DataParallel::finish_join(bool was_last) {
  const std::vector<Json> ranks = group_.gather(was_last);
  int source = group_.size() - 1;
  while (source > 0 && ranks[static_cast<size_t>(source)] == false) --source;
  std::vector<torch::Tensor> state = tensors_of(model().parameters);
  for (const auto& [name, buffer] :
       synchronizes_buffers_ ? agree_on_shapes(model().buffers(), group_) : NamedTensors()) {
    state.push_back(buffer);
  }
  group_.broadcast_from(source, state);
  coordinator_->end_reduction();
  return source;
}

void DataParallel::check() {
  guarded([this] {
    usage_.finish();
    report_probe();
  });
}

bool DataParallel::close(const std::optional<std::string>& failure) {
  if (failure && is_in_place_error(std::runtime_error(*failure))) {
    if (const auto overwrite = probe_.explain_overwrite()) log_.diagnose_locally(*overwrite);
  }
  // Only rank 0 reports: the store that deduplicates findings between ranks may disappear when rank 0 exits.
  if (!failure && !has_thrown_ && group_.is_primary()) {
    usage_.finish();
    report_probe();
  }
  return log_.show_pending();
}

}  // namespace trainer
