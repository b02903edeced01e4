#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trainer/diagnosis/gradient_stash.h"
#include "trainer/diagnosis/provenance.h"

// Finds weights that would be neither updated nor saved.
namespace trainer {

/// The parameters and buffers that a model has when it is built.
class Registration {
 public:
  explicit Registration(const ModelView& model);

  /// `unregistered-state`, if the model has added, replaced or resized a parameter since. With `and_buffers`, a new
  /// buffer counts too.
  [[nodiscard]] std::optional<Diagnostic> find_additions(const ModelView& model, bool and_buffers) const;

 private:
  std::map<std::string, std::pair<torch::Tensor, std::vector<int64_t>>> parameters_;  ///< Each with its shape.
  std::set<std::string> buffers_;
};

/// The tensors of one pass that need a gradient, and are neither registered nor computed in it. Inputs and
/// perturbations are among them, and are healthy.
class ForeignTensors {
 public:
  /// Just before the forward pass. `model` must outlive this. In a pass that is only a probe, the tensors' gradients
  /// are restored by the destructor.
  explicit ForeignTensors(const ModelView& model, bool is_probe = true);

  /// Before the pass: marks an input of the model, which is never reported as a weight.
  void exempt(const torch::Tensor& input) { is_exempt_[input] = true; }

  /// After `provenance` has followed the operation.
  void observe(const Operation& operation, const Lineage::Position& position, Provenance& provenance);
  /// Returns an error if `loss` depends on the graph of an earlier pass. Its backward pass would then fail, or give
  /// a gradient for stale values.
  [[nodiscard]] std::optional<Diagnostic> finish_forward(const torch::Tensor& loss);
  void finish_backward();

  /// Whether a leaf may be a weight. Only a second pass over the batch can tell.
  [[nodiscard]] bool has_suspects() const;
  /// `unregistered-state` for the weights of this pass, which repeats the `first`. Unless the model is
  /// `self_contained`, a weight that persists across passes may be another module's, and gets only a warning. With this
  /// pass as its own `first`, it gives what one pass can prove.
  [[nodiscard]] std::vector<Diagnostic> diagnose(const ForeignTensors& first, bool self_contained) const;

 private:
  struct Leaf {
    torch::Tensor tensor;
    Provenance::Source source;
    std::string site = {};  ///< Its first use as a weight, or else its first use.
    Span span = {};
    std::optional<Attribute> attribute = std::nullopt;
    bool acts_as_weight = false;
    bool is_written = false;
    bool has_gradient = false;
    /// Set once a backward pass has gone through it.
    std::shared_ptr<bool> reached = std::make_shared<bool>(false);
    bool reached_in_forward = false;

    [[nodiscard]] bool is_recreated_weight() const;
    [[nodiscard]] bool may_be_persistent() const { return has_gradient && !is_written; }
  };

  struct Carried {
    torch::Tensor tensor;
    std::string site;
    Span span;
  };

  void note_use(Leaf& leaf, const Operation& operation, size_t input, const Lineage::Position& position,
                Provenance& provenance) const;
  [[nodiscard]] Diagnostic diagnose_carried(const Carried& carried) const;
  [[nodiscard]] Diagnostic diagnose_leaves(const std::vector<const Leaf*>& leaves, const std::string& fact) const;

  const ModelView& model_;
  bool is_probe_;
  uint64_t first_node_;  ///< The sequence number of the first autograd node of this pass.
  std::deque<Leaf> leaves_;
  ByStorage<Leaf*> leaf_of_;
  ByStorage<bool> is_exempt_;
  std::vector<Carried> carried_;
  std::deque<GradientStash> gradients_;
};

}  // namespace trainer
