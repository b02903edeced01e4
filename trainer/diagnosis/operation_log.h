#pragma once

#include <torch/csrc/autograd/function.h>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "trainer/diagnosis/findings.h"
#include "trainer/diagnosis/model_view.h"
#include "trainer/diagnosis/operations.h"

namespace trainer {

/// The operations of a forward pass, used to locate the nodes of its backward pass in the model.
class OperationLog {
 public:
  using Node = torch::autograd::Node;
  using Gradients = torch::autograd::variable_list;
  /// Takes a node, its output gradients and its input gradients.
  using NodeAction = std::function<void(const Node&, const Gradients& results, const Gradients& given)>;

  struct Entry {
    std::string name;
    Lineage::Position position;
    uint64_t sequence = 0;
    std::set<const void*> touched = {};
    const void* overwritten = nullptr;
  };

  /// `parameters` must outlive this.
  explicit OperationLog(const ParameterInfos& parameters) : parameters_(parameters) {}

  void add(const Operation& operation, const Lineage::Position& position);
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// The operation that made a node. A C++ custom function is not logged, and takes the previous operation's position.
  [[nodiscard]] Entry entry_of(const Node& node) const;
  [[nodiscard]] std::string describe(const Entry& entry) const;

  /// Follows the backward pass through those of `nodes` that the logged operations made, for as long as this lives.
  void follow(const std::unordered_set<Node*>& nodes, const NodeAction& after);
  /// After a followed pass has failed on a modified tensor: adds the operation that saved it, and the one that wrote.
  void name_overwrite(Diagnostic& diagnostic) const;
  /// An action that notes, for each parameter, where its gradient becomes zero. `origins` must outlive this.
  [[nodiscard]] NodeAction zero_finder(std::vector<ZeroOrigin>& origins) const;

 private:
  const ParameterInfos& parameters_;
  std::vector<Entry> entries_;
  std::optional<Entry> last_entered_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  ///< A graph, and so its hooks, may outlive this.
};

}  // namespace trainer
