#pragma once

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include <functional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <unordered_set>
#include <utility>
#include <vector>

namespace trainer {

/// Runs an action before an autograd node.
struct NodePreHook final : torch::autograd::FunctionPreHook {
  std::function<void()> action;

  explicit NodePreHook(std::function<void()> action) : action(std::move(action)) {}
  torch::autograd::variable_list operator()(const torch::autograd::variable_list& gradients) override {
    action();
    return gradients;
  }
};

/// Runs an action after a node, with the node's output and input gradients.
struct NodePostHook final : torch::autograd::FunctionPostHook {
  using Gradients = torch::autograd::variable_list;
  using Action = std::function<void(const Gradients& outputs, const Gradients& inputs)>;

  Action action;

  explicit NodePostHook(Action action) : action(std::move(action)) {}
  Gradients operator()(const Gradients& outputs, const Gradients& inputs) override {
    action(outputs, inputs);
    return outputs;
  }
};

/// Whether a node is a Python `autograd.Function`. It checks the type's name, since the type is in libtorch_python.
[[nodiscard]] inline bool is_python_function(const torch::autograd::Node& node) {
  return std::string_view(typeid(node).name()).ends_with("6PyNodeE");
}

/// Whether a node is a model's own autograd function, whose forward pass shows as other operations. Our fused kernels
/// do not count: each shows as one operation.
[[nodiscard]] inline bool is_custom_function(const torch::autograd::Node& node) {
  if (is_python_function(node)) return true;
  const std::string name = node.name();
  return name.find("CppNode") != std::string::npos && name.find("FusedKernel") == std::string::npos;
}

/// Inside a backward pass: whether it accumulates into all leaves, unlike `autograd::grad` or `backward` with `inputs`.
[[nodiscard]] inline bool is_whole_backward_pass() {
  const auto* selection = torch::autograd::get_current_graph_task_exec_info();
  return selection == nullptr || selection->empty();
}

/// `first` and the nodes that a backward pass runs after it, with the accumulators of the leaves.
[[nodiscard]] inline std::unordered_set<torch::autograd::Node*> nodes_from(torch::autograd::Node* first) {
  std::unordered_set<torch::autograd::Node*> nodes;
  for (std::vector<torch::autograd::Node*> pending = {first}; !pending.empty();) {
    torch::autograd::Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !nodes.insert(node).second) continue;
    for (const auto& edge : node->next_edges()) pending.push_back(edge.function.get());
  }
  return nodes;
}

}  // namespace trainer
