#include "trainer/diagnosis/replay.h"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <format>
#include <set>

#include "trainer/diagnosis/operations.h"
#include "trainer/diagnosis/parameter_set.h"
#include "trainer/kernels/fused.h"
#include "trainer/models/failures.h"

namespace trainer {
namespace {

using torch::autograd::variable_list;
using GraphNode = torch::autograd::Node;

bool is_non_finite(const torch::Tensor& tensor) {
  return tensor.defined() && tensor.is_floating_point() && !tensor.detach().isfinite().all().item<bool>();
}

struct BeforeNode final : torch::autograd::FunctionPreHook {
  std::function<void()> action;

  explicit BeforeNode(std::function<void()> action) : action(std::move(action)) {}
  variable_list operator()(const variable_list& gradients) override {
    action();
    return gradients;
  }
};

struct AfterNode final : torch::autograd::FunctionPostHook {
  std::function<void(const variable_list&)> action;

  explicit AfterNode(std::function<void(const variable_list&)> action) : action(std::move(action)) {}
  variable_list operator()(const variable_list& results, const variable_list& /*gradients*/) override {
    action(results);
    return results;
  }
};

/// The nodes that a backward pass from `root` runs, without those that accumulate: they outlive the graph.
std::set<GraphNode*> nodes_behind(const torch::Tensor& root) {
  std::set<GraphNode*> nodes;
  for (std::vector<GraphNode*> pending = {root.grad_fn().get()}; !pending.empty();) {
    GraphNode* node = pending.back();
    pending.pop_back();
    if (node == nullptr || node->next_edges().empty() || !nodes.insert(node).second) continue;
    for (const auto& edge : node->next_edges()) pending.push_back(edge.function.get());
  }
  return nodes;
}

/// A forward pass with a log of its operations, and then its backward pass, node by node.
class Replay {
 public:
  struct Step {
    std::string name;
    Lineage::Position position;
    uint64_t sequence = 0;
    std::set<const void*> touched = {};
    const void* overwritten = nullptr;
  };

  Replay(const Parameters& parameters, const ForwardPass& forward)
      : parameters_(parameters), lineage_(tensors_of(parameters)) {
    const OperationWatch watch([this](const Operation& operation) { observe(operation); });
    output_ = forward();
  }

  [[nodiscard]] const Output& output() const { return output_; }

  /// The operation that began the non-finite values in the loss. Those that vanished again, as a mask's do, do not
  /// count.
  [[nodiscard]] std::optional<Step> origin_of_loss() {
    const std::optional<size_t> origin = origins_[output_.loss];
    return origin ? std::optional(steps_[*origin]) : std::nullopt;
  }

  /// Returns whether all gradients are finite.
  bool run_backward() {
    for (GraphNode* node : nodes_behind(output_.loss)) {
      node->add_pre_hook(std::make_unique<BeforeNode>([this, node] { last_entered_ = step_of(*node); }));
      node->add_post_hook(std::make_unique<AfterNode>([this, node](const variable_list& results) {
        if (!first_non_finite_ && std::ranges::any_of(results, is_non_finite)) first_non_finite_ = step_of(*node);
      }));
    }
    return std::ranges::none_of(gradients_for(output_.loss, parameters_), is_non_finite);
  }

  [[nodiscard]] const std::optional<Step>& last_entered() const { return last_entered_; }
  [[nodiscard]] const std::optional<Step>& first_non_finite() const { return first_non_finite_; }

  /// The first later operation that wrote into memory which `victim` read or wrote.
  [[nodiscard]] std::optional<Step> overwriter_of(const Step& victim) const {
    const auto found = std::ranges::find_if(steps_, [&](const Step& step) {
      return step.sequence > victim.sequence && victim.touched.contains(step.overwritten);
    });
    return found == steps_.end() ? std::nullopt : std::optional(*found);
  }

  [[nodiscard]] std::string parameter_of(const Step& step) const {
    return step.position.parameter == kNoParameter ? ""
                                                   : parameters_[static_cast<size_t>(step.position.parameter)].name;
  }

  [[nodiscard]] std::string describe(const Step& step) const {
    const std::string parameter = parameter_of(step);
    if (parameter.empty()) return std::format("`{}`", step.name);
    return std::format("`{}`, {} `{}`", step.name, step.position.direct ? "in" : "after", module_of(parameter));
  }

 private:
  void observe(const Operation& operation) {
    Step step{operation.name, lineage_.follow(operation), operation.sequence};
    size_t origin = steps_.size();
    for (const torch::Tensor& input : operation.inputs) {
      origin = std::min(origin, origins_[input].value_or(origin));
      step.touched.insert(input.storage().unsafeGetStorageImpl());
    }
    const bool uninitialized = operation.name.find("empty") != std::string::npos;
    for (const torch::Tensor& output : operation.outputs) {
      std::optional<size_t>& known = origins_[output];
      if (!uninitialized && is_non_finite(output)) {
        known = origin;
      } else if (operation.in_place) {
        known.reset();
      }
      step.touched.insert(output.storage().unsafeGetStorageImpl());
      if (operation.in_place) step.overwritten = output.storage().unsafeGetStorageImpl();
    }
    steps_.push_back(std::move(step));
  }

  /// The operation that made a node. A custom function is no operation, and stands at the place of the one before.
  [[nodiscard]] Step step_of(const GraphNode& node) const {
    const auto next = std::ranges::upper_bound(steps_, node.sequence_nr(), {}, &Step::sequence);
    Step step = next == steps_.begin() ? Step() : *(next - 1);
    if (step.name.empty() || is_custom_function(node.name())) step.name = node.name();
    return step;
  }

  const Parameters& parameters_;
  Lineage lineage_;
  std::vector<Step> steps_;
  ByStorage<std::optional<size_t>> origins_;
  Output output_;
  std::optional<Step> last_entered_;
  std::optional<Step> first_non_finite_;
};

Diagnostic diagnose_overwrite(const Model& model, const Parameters& parameters, const ForwardPass& forward) {
  Diagnostic diagnostic =
      model.place().diagnose(Code::modified_in_place, "the model overwrites a tensor that the backward pass needs");
  Replay replay(parameters, forward);
  try {
    replay.run_backward();
  } catch (const c10::Error&) {
    const std::optional<Replay::Step>& victim = replay.last_entered();
    const std::optional<Replay::Step> culprit = victim ? replay.overwriter_of(*victim) : std::nullopt;
    if (victim) diagnostic.with_note("it is needed for the gradient of " + replay.describe(*victim));
    if (culprit) {
      diagnostic.with_note("it is overwritten by " + replay.describe(*culprit));
      diagnostic.with_help(
          std::format("clone the tensor before `{}`, or use an operation that makes a new one", culprit->name));
    }
  }
  return diagnostic;
}

}  // namespace

std::vector<torch::Tensor> gradients_for(const torch::Tensor& loss, const Parameters& parameters) {
  std::vector<torch::Tensor> gradients(parameters.size());
  std::vector<torch::Tensor> trainable = tensors_of(parameters);
  std::erase_if(trainable, [](const torch::Tensor& parameter) { return !parameter.requires_grad(); });
  if (!loss.requires_grad() || trainable.empty()) return gradients;
  const variable_list found = torch::autograd::grad({loss}, trainable, {}, false, false, /*allow_unused=*/true);
  for (size_t i = 0, next = 0; i < parameters.size(); ++i) {
    if (parameters[i].tensor.requires_grad()) gradients[i] = found[next++];
  }
  return gradients;
}

std::optional<NonFiniteOrigin> find_non_finite(const Parameters& parameters, const ForwardPass& forward) {
  Replay replay(parameters, forward);
  if (replay.output().weight == 0) return std::nullopt;
  const bool in_gradient = !is_non_finite(replay.output().loss);
  if (in_gradient && replay.run_backward()) return std::nullopt;
  const std::optional<Replay::Step> step = in_gradient ? replay.first_non_finite() : replay.origin_of_loss();
  return NonFiniteOrigin{in_gradient, step ? replay.describe(*step) : "", step ? replay.parameter_of(*step) : ""};
}

Diagnostic diagnose_backward_failure(const std::exception& error, const Model& model, const Parameters& parameters,
                                     const Batch& batch, const ForwardPass& forward) {
  if (std::string_view(error.what()).find("modified by an inplace operation") == std::string_view::npos) {
    return diagnose_exception(error, Code::backward_failed, model, batch);
  }
  return diagnose_overwrite(model, parameters, forward).with_note("the batch has " + batch.origin());
}

}  // namespace trainer
