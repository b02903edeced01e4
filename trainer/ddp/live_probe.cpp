#include "trainer/ddp/live_probe.h"

#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "trainer/diagnosis/autograd_nodes.h"
#include "trainer/diagnosis/mistakes.h"
#include "trainer/diagnosis/operation_log.h"
#include "trainer/diagnosis/replay.h"
#include "trainer/diagnosis/unregistered.h"

namespace trainer {
namespace {

constexpr int kTracedPasses = 3;
/// The limit on traced passes for a trainable parameter that has had no gradient.
constexpr int64_t kMaxTracedPasses = 4;
/// A pass may call the model many times, as for each token. Only the first calls are checked for state writes and
/// unregistered parameters.
constexpr size_t kMaxWatchedCalls = 4;

/// A trace's memory grows with operations times parameters, so one that never reaches a backward pass is abandoned.
size_t max_traced_operations(size_t parameters) {
  return std::clamp<size_t>(25'000'000 / (parameters + 1), 20'000, 200'000);
}

}  // namespace

/// The trace from a forward pass of the model to the next backward pass.
class LiveProbe::TracedPass : public std::enable_shared_from_this<TracedPass> {
 public:
  TracedPass(LiveProbe& probe, bool finds_zeros)
      : probe_(probe),
        model_(probe.model_),
        finds_zeros_(finds_zeros),
        lineage_(tensors_of(model_.parameters), model_.call_site),
        log_(model_.parameters),
        mistakes_(model_, /*is_evaluation=*/false, probe.device_),
        trace_(tensors_of(model_.parameters), model_.call_site),
        watch_([this](const Operation& operation) { observe(operation); }) {}

  [[nodiscard]] bool is_open() const { return !has_backward_ && !is_abandoned_; }
  [[nodiscard]] bool is_abandoned() const { return is_abandoned_; }
  [[nodiscard]] const OperationLog& log() const { return log_; }

  void begin_call(const std::vector<torch::Tensor>& inputs) {
    if (call_ || foreign_.size() == kMaxWatchedCalls) return;
    ForeignTensors& foreign = foreign_.emplace_back(model_, /*is_probe=*/false);
    for (const torch::Tensor& input : inputs) {
      if (input.has_storage()) foreign.exempt(input);
    }
    const OperationWatch::Pause pause;
    call_.emplace(Call{Provenance(model_), WriteWatch(model_, {})});
  }

  void end_call(const std::vector<torch::Tensor>& outputs) {
    std::optional<Call> call = std::exchange(call_, std::nullopt);
    if (!is_open()) return;
    read_ = trace_.read();
    for (const torch::Tensor& output : outputs) add_result(output);
    if (!call) return;
    const OperationWatch::Pause pause;
    std::ignore = foreign_.back().finish_forward({});
    std::set<std::string> put_back;
    for (auto [name, write] : call->writes.finish(call->provenance, put_back)) {
      write.recurs = !write.resizes && probe_.findings_.writes.contains(name);
      probe_.findings_.add(name, write);
    }
  }

  void begin_backward() {
    if (is_abandoned_ || has_backward_.exchange(true)) return;
    stop();
    if (call_) read_ = trace_.read();  // The model calls `backward` inside `forward`.
    for (const ParameterInfo& parameter : model_.parameters) trainable_.push_back(parameter.tensor.requires_grad());
    log_.follow(*torch::autograd::get_current_graph_task_nodes_in_graph(),
                finds_zeros_ ? log_.zero_finder(zero_origins_) : nullptr);
  }

  /// Adds to the findings what the backward passes have shown so far.
  void collect() {
    if (!has_backward_) return;
    const bool is_first = !std::exchange(is_collected_, true);
    std::vector<Trace::Flows> reached;
    for (const Result& result : results_) {
      if (result.is_reached) reached.push_back(result.flows);
    }
    const std::vector<Trace::Influence> influences = trace_.influences_of(reached);
    for (size_t i = 0; i < influences.size(); ++i) {
      if (!trainable_[i]) continue;
      Usage& usage = probe_.findings_.usage[i];
      usage.losses += is_first ? 1 : 0;
      usage.read = usage.read || (!read_.empty() && read_[i]);
      usage.reaches_loss = usage.reaches_loss || influences[i].reaches;
      if (!usage.cut) usage.cut = influences[i].cut;
      if (finds_zeros_ && !zero_origins_[i].site.empty()) usage.zero_origin = zero_origins_[i];
    }
    if (!is_first) return;
    ++probe_.passes_;
    for (const Diagnostic& mistake : mistakes_.findings()) probe_.findings_.add(mistake);
    for (ForeignTensors& foreign : foreign_) {
      foreign.finish_backward();
      for (const Diagnostic& found : foreign.diagnose(foreign, /*self_contained=*/false)) probe_.findings_.add(found);
    }
    foreign_.clear();
  }

 private:
  struct Call {
    Provenance provenance;
    WriteWatch writes;
  };

  /// A tensor that may be the loss, or lead to it. The backward pass shows whether it does.
  struct Result {
    Trace::Flows flows;
    bool is_reached = false;
  };

  void stop() {
    trace_.stop();
    watch_.stop();
  }

  void observe(const Operation& operation) {
    if (log_.entries().size() == max_traced_operations(model_.parameters.size())) {
      is_abandoned_ = true;
      stop();
      return;
    }
    const Lineage::Position position = lineage_.follow(operation);
    log_.add(operation, position);
    mistakes_.observe(operation, position);
    if (call_) {
      call_->provenance.follow(operation);
      call_->writes.observe(operation);
      foreign_.back().observe(operation, position, call_->provenance);
    }
    for (const torch::Tensor& output : operation.outputs) {
      if (output.scalar_type() == torch::kHalf) probe_.uses_float16_ = true;
      if (operation.recorded && output.numel() == 1) add_result(output);
    }
  }

  void add_result(const torch::Tensor& tensor) {
    if (!tensor.has_storage() || !tensor.grad_fn()) return;
    Result* result = &results_.emplace_back(Result{trace_.flows_into(tensor)});
    tensor.grad_fn()->add_pre_hook(std::make_unique<NodePreHook>([weak = weak_from_this(), result] {
      const std::shared_ptr<TracedPass> pass = weak.lock();
      if (!pass) return;
      result->is_reached = true;
      if (is_whole_backward_pass()) pass->begin_backward();
    }));
  }

  LiveProbe& probe_;
  const ModelView& model_;
  bool finds_zeros_;
  std::atomic<bool> has_backward_ = false;
  bool is_abandoned_ = false;
  bool is_collected_ = false;
  std::vector<bool> read_;  ///< The parameters read by the end of the last call. Later reads may be just logging.
  std::vector<bool> trainable_;
  std::vector<ZeroOrigin> zero_origins_;
  std::deque<Result> results_;
  std::optional<Call> call_;
  std::deque<ForeignTensors> foreign_;
  Lineage lineage_;
  OperationLog log_;
  MistakeWatch mistakes_;
  Trace trace_;
  OperationWatch watch_;  ///< Declared after `trace_`, so that the trace sees each operation first.
};

class LiveProbe::Evaluation {
 public:
  Evaluation(const ModelView& model, torch::Device device)
      : lineage_(tensors_of(model.parameters), model.call_site),
        mistakes_(model, /*is_evaluation=*/true, device),
        watch_([this](const Operation& operation) { mistakes_.observe(operation, lineage_.follow(operation)); }) {}

  [[nodiscard]] std::vector<Diagnostic> findings() const { return mistakes_.findings(); }

 private:
  Lineage lineage_;
  MistakeWatch mistakes_;
  OperationWatch watch_;
};

LiveProbe::LiveProbe(const ModelView& model, torch::Device device)
    : model_(model), device_(device), findings_{std::vector<Usage>(model.parameters.size())} {}

LiveProbe::~LiveProbe() = default;

bool LiveProbe::wants_trace() const {
  if (abandoned_ >= kTracedPasses) return false;
  if (passes_ < kTracedPasses || wants_zero_origins_) return true;
  for (size_t i = 0; i < findings_.usage.size(); ++i) {
    const Usage& usage = findings_.usage[i];
    if (usage.gradients == 0 && usage.losses < kMaxTracedPasses && model_.parameters[i].tensor.requires_grad()) {
      return true;
    }
  }
  return false;
}

void LiveProbe::begin_forward(const std::vector<torch::Tensor>& inputs, bool is_training) {
  if (torch::autograd::get_current_graph_task_id() != -1) return;  // Gradient checkpointing is recomputing.
  if (pass_ && !pass_->is_open()) {
    pass_->collect();
    abandoned_ += pass_->is_abandoned() ? 1 : 0;
    pass_.reset();
  }
  if (!torch::GradMode::is_enabled()) {
    if (!is_training && !std::exchange(has_seen_evaluation_, true)) {
      evaluation_ = std::make_unique<Evaluation>(model_, device_);
    }
    return;
  }
  if (!pass_ && wants_trace()) pass_ = std::make_shared<TracedPass>(*this, std::exchange(wants_zero_origins_, false));
  if (pass_) pass_->begin_call(inputs);
}

void LiveProbe::end_forward(const std::vector<torch::Tensor>& outputs) {
  if (pass_) pass_->end_call(outputs);
  if (const std::unique_ptr<Evaluation> evaluation = std::move(evaluation_)) {
    for (const Diagnostic& mistake : evaluation->findings()) findings_.add(mistake);
  }
}

void LiveProbe::begin_backward() {
  if (pass_) pass_->begin_backward();
}

void LiveProbe::end_backward(const std::vector<bool>& arrived) {
  for (size_t i = 0; i < arrived.size(); ++i) findings_.usage[i].gradients += arrived[i] ? 1 : 0;
  catch_up();
}

void LiveProbe::catch_up() {
  if (pass_) pass_->collect();
}

std::optional<Diagnostic> LiveProbe::explain_overwrite() const {
  if (!pass_) return std::nullopt;
  Diagnostic diagnostic = diagnose_overwrite(model_);
  pass_->log().name_overwrite(diagnostic);
  return diagnostic.notes.empty() ? std::nullopt : std::optional(diagnostic);
}

}  // namespace trainer
