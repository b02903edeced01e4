#include "trainer/engine/gradient_hooks.h"

#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "trainer/diagnosis/autograd_nodes.h"
#include "trainer/diagnosis/gradient_stash.h"
#include "trainer/distributed/requires_grad.h"

namespace trainer {
namespace {

/// Replaces the gradient that an accumulator is about to add.
struct GradientFilter final : torch::autograd::FunctionPreHook {
  std::function<torch::Tensor(const torch::Tensor&)> filter;

  torch::autograd::variable_list operator()(const torch::autograd::variable_list& gradients) override {
    return {gradients.front().defined() ? filter(gradients.front()) : gradients.front()};
  }
};

}  // namespace

struct GradientHooks::Accumulator {
  torch::Tensor parameter;
  bool keeps_sparse = false;
  int most_gradients = 0;  ///< The most in one pass so far. Re-entrant checkpointing gives one a segment.
  /// A tensor holds its accumulator only weakly, so the hook lasts as long as this. Null for a tensor of integers.
  decltype(torch::autograd::impl::grad_accumulator(torch::Tensor())) node = {};
  uintptr_t hook = 0;
  torch::autograd::FunctionPreHook* filter = nullptr;  ///< The node owns it.

  void detach() const {
    if (!node) return;
    node->del_post_hook(hook);
    std::erase_if(node->pre_hooks(), [this](const auto& known) { return known.get() == filter; });
  }
};

class GradientHooks::Pass : public std::enable_shared_from_this<Pass> {
 public:
  Pass(const std::vector<Accumulator>& accumulators, std::vector<bool> awaited, Listener listener, double factor,
       bool predicts = false)
      : accumulators_(accumulators),
        awaited_(std::move(awaited)),
        listener_(std::move(listener)),
        factor_(factor),
        predicts_(predicts),
        counts_(accumulators.size()),
        arrived_(accumulators.size()),
        ready_(accumulators.size()) {}

  void start() {
    const std::scoped_lock lock(starting_);
    if (std::exchange(started_, true)) return;
    task_ = torch::autograd::get_current_graph_task_id();
    // Autograd drops the callback of a pass that fails.
    const auto token = std::make_shared<bool>();
    callback_token_ = token;
    torch::autograd::Engine::get_default_engine().queue_callback([self = shared_from_this(), token] {
      self->ended_ = true;
      self->listener_.on_end();
    });
    listener_.on_start();
    release_unreachable();
  }

  /// Returns what the accumulator is to add.
  torch::Tensor before_accumulation(size_t index, const torch::Tensor& gradient) {
    if (ended_) return gradient;
    start();
    arrived_[index] = 1;
    torch::Tensor weighted = factor_ == 1 ? gradient : gradient * factor_;
    if (ready_[index] == 0 || !listener_.on_late) return weighted;
    listener_.on_late(index, plain_gradient(weighted));
    return {};
  }

  void after_accumulation(size_t index) {
    if (ended_) return;
    start();
    const Accumulator& accumulator = accumulators_[index];
    ++counts_[index];
    if (ready_[index] != 0 || accumulator.keeps_sparse) return;
    torch::Tensor& gradient = accumulator.parameter.mutable_grad();
    gradient = plain_gradient(gradient);
    // Re-entrant checkpointing runs an inner pass for each segment, and several of them may add to one gradient.
    const bool is_outer = torch::autograd::get_current_graph_task_id() == task_;
    const bool by_count = predicts_ && accumulator.most_gradients > 0 && may_reenter_;
    if (by_count ? counts_[index] >= accumulator.most_gradients : is_outer) declare_ready(index);
  }

  [[nodiscard]] bool is_running() const { return !ended_ && !callback_token_.expired(); }
  [[nodiscard]] bool has_failed() const { return started_ && !ended_ && callback_token_.expired(); }
  [[nodiscard]] const std::vector<int>& counts() const { return counts_; }

  [[nodiscard]] std::vector<bool> arrived() const { return {arrived_.begin(), arrived_.end()}; }

 private:
  void declare_ready(size_t index) {
    ready_[index] = 1;
    listener_.on_ready(index);
  }

  /// Buckets are reduced in order, so one unused parameter would hold all later ones up until the end of the pass.
  void release_unreachable() {
    const auto& graph = *torch::autograd::get_current_graph_task_nodes_in_graph();
    std::vector<size_t> absent;
    bool repeats = false;
    for (size_t i = 0; i < awaited_.size(); ++i) {
      const Accumulator& accumulator = accumulators_[i];
      if (awaited_[i] && !accumulator.keeps_sparse && !graph.contains(accumulator.node.get())) absent.push_back(i);
      repeats = repeats || (predicts_ && accumulator.most_gradients > 1);
    }
    // A custom function may run an inner pass, whose parameters this graph does not show.
    const auto is_custom = [](const torch::autograd::Node* node) { return is_custom_function(*node); };
    may_reenter_ = repeats || (!absent.empty() && std::ranges::any_of(graph, is_custom));
    for (const size_t index : absent) {
      if (!may_reenter_ || (predicts_ && accumulators_[index].most_gradients == 0)) declare_ready(index);
    }
  }

  const std::vector<Accumulator>& accumulators_;
  std::vector<bool> awaited_;
  Listener listener_;
  double factor_;
  bool predicts_;
  bool may_reenter_ = false;
  std::vector<int> counts_;
  std::vector<char> arrived_;  ///< Bytes, not bits: hooks may run on several threads.
  std::vector<char> ready_;
  std::mutex starting_;
  bool started_ = false;
  std::weak_ptr<bool> callback_token_;
  std::atomic<bool> ended_ = false;
  int task_ = -1;
};

GradientHooks::GradientHooks(const std::vector<torch::Tensor>& parameters, const std::vector<bool>& sparse) {
  for (size_t i = 0; i < parameters.size(); ++i) accumulators_.push_back({parameters[i], !sparse.empty() && sparse[i]});
}

GradientHooks::~GradientHooks() {
  for (const Accumulator& accumulator : accumulators_) accumulator.detach();
}

// A tensor gets a new accumulator when its type or device changes, so the hooks must be attached again.
void GradientHooks::attach() {
  for (size_t i = 0; i < accumulators_.size(); ++i) {
    Accumulator& accumulator = accumulators_[i];
    const torch::Tensor& parameter = accumulator.parameter;
    if (!parameter.is_floating_point() && !parameter.is_complex()) continue;
    if (accumulator.node && accumulator.node == torch::autograd::impl::try_get_grad_accumulator(parameter)) continue;
    accumulator.detach();
    const RequiresGradGuard trainable({parameter});
    accumulator.node = torch::autograd::impl::grad_accumulator(parameter);
    auto filter = std::make_unique<GradientFilter>();
    filter->filter = [this, i](const torch::Tensor& given) {
      if (on_gradient_ && !is_running()) on_gradient_();
      const std::shared_ptr<Pass> watched = pass();
      return watched ? watched->before_accumulation(i, given) : given;
    };
    accumulator.filter = filter.get();
    accumulator.node->add_pre_hook(std::move(filter));
    accumulator.hook =
        accumulator.node->add_post_hook(std::make_unique<NodePostHook>([this, i](const auto&, const auto&) {
          if (const std::shared_ptr<Pass> watched = pass()) watched->after_accumulation(i);
        }));
  }
}

void GradientHooks::watch(const torch::Tensor& root, std::vector<bool> awaited, Listener listener, double factor) {
  attach();
  const bool has_root = root.defined() && root.grad_fn();
  exchange_pass(std::make_shared<Pass>(accumulators_, has_root ? std::move(awaited) : std::vector<bool>(),
                                       std::move(listener), factor));
  if (!has_root) return;
  // Before the user's hooks on the root: one of them may run an inner pass, whose end is not that of this one.
  auto& hooks = root.grad_fn()->tensor_pre_hooks();
  hooks.insert(hooks.begin(), std::make_unique<NodePreHook>([watched = std::weak_ptr(pass())] {
                 if (const std::shared_ptr<Pass> alive = watched.lock()) alive->start();
               }));
}

void GradientHooks::listen(std::function<void()> on_gradient) {
  attach();
  on_gradient_ = std::move(on_gradient);
}

void GradientHooks::watch_running(std::vector<bool> awaited, Listener listener) {
  const auto running = std::make_shared<Pass>(accumulators_, std::move(awaited), std::move(listener), 1, has_history_);
  exchange_pass(running);
  running->start();
}

bool GradientHooks::is_running() const {
  const std::shared_ptr<Pass> watched = pass();
  return watched && watched->is_running();
}

bool GradientHooks::has_failed() const {
  const std::shared_ptr<Pass> watched = pass();
  return watched && watched->has_failed();
}

std::shared_ptr<GradientHooks::Pass> GradientHooks::pass() const {
  const std::scoped_lock lock(pass_mutex_);
  return pass_;
}

std::shared_ptr<GradientHooks::Pass> GradientHooks::exchange_pass(std::shared_ptr<Pass> next) {
  const std::scoped_lock lock(pass_mutex_);
  return std::exchange(pass_, std::move(next));
}

std::vector<bool> GradientHooks::stop() {
  const std::shared_ptr<Pass> watched = exchange_pass(nullptr);
  if (!watched) return std::vector<bool>(accumulators_.size());
  for (size_t i = 0; const int count : watched->counts()) {
    int& most = accumulators_[i++].most_gradients;
    most = std::max(most, count);
    has_history_ = has_history_ || count > 0;
  }
  return watched->arrived();
}

bool GradientHooks::are_visible(const torch::Tensor& root) {
  attach();
  std::unordered_set<const torch::autograd::Node*> ours;
  for (const Accumulator& accumulator : accumulators_) ours.insert(accumulator.node.get());
  return std::ranges::any_of(nodes_from(root.grad_fn().get()), [&](torch::autograd::Node* node) {
    if (!node->tensor_pre_hooks().empty() || !node->retains_grad_hooks().empty()) return true;
    if (node->next_edges().empty()) return !ours.contains(node);
    return !node->pre_hooks().empty() || !node->post_hooks().empty() || is_custom_function(*node);
  });
}

void GradientHooks::run_empty_pass(Listener listener) {
  const torch::AutoGradMode recording(true);
  const torch::Tensor root = torch::zeros({}, torch::requires_grad()).clone();
  watch(root, {}, std::move(listener));
  root.backward();
}

}  // namespace trainer
