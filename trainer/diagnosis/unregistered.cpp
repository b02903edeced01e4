#include "trainer/diagnosis/unregistered.h"

#include <ATen/SequenceNumber.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/autograd_nodes.h"
#include "trainer/diagnosis/pruning.h"
#include "trainer/diagnosis/sites.h"

namespace trainer {
namespace {

/// Whether an input has the place of a layer's weight or bias in its operation.
bool is_weight_argument(const Operation& operation, size_t input, Provenance& provenance) {
  const std::string& name = operation.name;
  const size_t argument = operation.arguments[input];
  const auto is_any_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (is_any_of({"embedding", "embedding_bag"})) return argument == 0;
  if (is_any_of({"linear", "prelu"}) || name.starts_with("conv")) return argument >= 1;
  // Either operand of a matrix multiplication may be the weight, so the other one decides.
  if (is_any_of({"matmul", "mm", "bmm", "mv", "einsum", "tensordot"})) {
    const auto any_other = [&](bool Provenance::Source::* property) {
      return std::ranges::any_of(operation.inputs, [&](const torch::Tensor& other) {
        return !other.is_same(operation.inputs[input]) && provenance.of(other).*property;
      });
    };
    if (any_other(&Provenance::Source::has_data)) return true;
    return is_any_of({"matmul", "mm"}) && argument == 1 && !any_other(&Provenance::Source::is_registered);
  }
  if (is_any_of({"layer_norm", "batch_norm", "group_norm", "instance_norm", "rms_norm"})) return argument >= 1;
  if (is_any_of({"bilinear", "addmm"}) || name.ends_with("_cell")) return argument >= 2;
  if (is_any_of({"lstm", "gru", "rnn_tanh", "rnn_relu"})) {
    return argument >= 2 && argument == operation.arguments.back();
  }
  // A scale or a bias is broadcast over the rows, and a perturbation is not. A scalar may start a sum of losses.
  const int64_t size = operation.inputs[input].numel();
  const bool is_broadcast = !operation.outputs.empty() && size < operation.outputs.front().numel();
  return is_broadcast && (is_any_of({"mul", "div"}) || (is_any_of({"add", "sub"}) && size > 1));
}

/// The parameter that `tensor` equals, if any. A constant tensor matches none, since that could be chance.
const ParameterInfo* original_of(const torch::Tensor& tensor, const ParameterInfos& parameters) {
  if (tensor.numel() < 2 || tensor.eq(tensor.flatten()[0]).all().item<bool>()) return nullptr;
  const auto found = std::ranges::find_if(parameters, [&](const ParameterInfo& parameter) {
    return !is_pruned(parameter.tensor) && parameter.tensor.options().type_equal(tensor.options()) &&
           parameter.tensor.equal(tensor);
  });
  return found == parameters.end() ? nullptr : &*found;
}

}  // namespace

Registration::Registration(const ModelView& model) {
  for (const auto& [name, tensor] : model.current_parameters()) parameters_[name] = {tensor, tensor.sizes().vec()};
  for (const auto& [name, buffer] : model.buffers()) buffers_.insert(name);
}

std::optional<Diagnostic> Registration::find_additions(const ModelView& model, bool and_buffers) const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : model.current_parameters()) {
    const auto known = parameters_.find(name);
    if (known == parameters_.end() || !known->second.first.is_same(tensor) || tensor.sizes() != known->second.second) {
      names.push_back(name);
    }
  }
  for (const auto& [name, buffer] : and_buffers ? model.buffers() : NamedTensors()) {
    if (!buffers_.contains(name)) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  Diagnostic error = model.diagnose(Code::unregistered_state,
                                    fmt::format("the model creates {} after it has been built", quote_all(names, 3)));
  error.parameters = names;
  return error
      .with_note(
          "the optimizer, the other ranks and a reloaded model know only the tensors that the constructor registered")
      .with_help("register each in the constructor, and give a parameter its final shape there");
}

ForeignTensors::ForeignTensors(const ModelView& model, bool is_probe)
    : model_(model), is_probe_(is_probe), first_node_(at::sequence_number::peek()) {}

void ForeignTensors::observe(const Operation& operation, const Lineage::Position& position, Provenance& provenance) {
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const torch::Tensor& input = operation.inputs[i];
    if (!input.requires_grad() || is_exempt_[input]) continue;
    const Provenance::Source& source = provenance.of(input);
    Leaf*& leaf = leaf_of_[input];
    if (input.is_leaf() && !source.is_registered && leaf == nullptr) {
      is_exempt_[input] = model_.is_trained_elsewhere(input);
      if (is_exempt_[input]) continue;
      leaf = &leaves_.emplace_back(Leaf{input, source});
      if (!source.is_new) leaf->attribute = model_.find_attribute(input);
      if (!source.is_new && is_probe_) gradients_.emplace_back(std::vector{input});
    }
    if (leaf != nullptr) {
      note_use(*leaf, operation, i, position, provenance);
    } else if (is_probe_ && !input.is_leaf() && input.grad_fn()->sequence_nr() < first_node_ &&
               !(source.is_registered && input.is_view())) {
      carried_.push_back({input, describe_site(operation.name, position, model_.parameters), position.site.span});
    }
  }
  for (const torch::Tensor& output : operation.outputs) {
    if (Leaf* leaf = leaf_of_[output]; leaf != nullptr && operation.overwrites) leaf->is_written = true;
  }
}

void ForeignTensors::note_use(Leaf& leaf, const Operation& operation, size_t input, const Lineage::Position& position,
                              Provenance& provenance) const {
  if (operation.outputs.empty() || !operation.outputs.front().grad_fn()) return;
  const torch::Tensor& output = operation.outputs.front();
  output.grad_fn()->add_pre_hook(std::make_unique<NodePreHook>([reached = leaf.reached] { *reached = true; }));
  if (leaf.acts_as_weight || output.is_alias_of(leaf.tensor)) return;
  leaf.acts_as_weight = is_weight_argument(operation, input, provenance);
  if (!leaf.acts_as_weight && !leaf.site.empty()) return;
  leaf.site = describe_site(operation.name, position, model_.parameters);
  leaf.span = position.site.span;
}

std::optional<Diagnostic> ForeignTensors::finish_forward(const torch::Tensor& loss) {
  for (Leaf& leaf : leaves_) leaf.reached_in_forward = *leaf.reached;
  if (carried_.empty() || !loss.defined()) return std::nullopt;
  const auto graph = nodes_from(loss.grad_fn().get());
  for (const Carried& carried : carried_) {
    if (graph.contains(carried.tensor.grad_fn().get())) return diagnose_carried(carried);
  }
  return std::nullopt;
}

void ForeignTensors::finish_backward() {
  for (Leaf& leaf : leaves_) leaf.has_gradient = leaf.tensor.grad().defined();
}

Diagnostic ForeignTensors::diagnose_carried(const Carried& carried) const {
  const auto graph = nodes_from(carried.tensor.grad_fn().get());
  std::vector<std::string> names;
  for (const ParameterInfo& parameter : model_.parameters) {
    if (graph.contains(torch::autograd::impl::try_get_grad_accumulator(parameter.tensor).get())) {
      names.push_back(parameter.name);
    }
  }
  Diagnostic error = model_.diagnose(Code::unregistered_state,
                                     "the model uses a tensor that requires a gradient, but is not a parameter");
  point_at(carried.span, error);
  error.with_note(fmt::format("it has the shape {}, and goes into {}", c10::str(carried.tensor.sizes()), carried.site));
  if (names.empty()) {
    return error.with_note("it was computed before this pass, from a tensor that is not registered")
        .with_help("convert or scale the tensor first, and register the result");
  }
  error.message = fmt::format("the model uses a stale tensor, computed from {} before this pass", quote_all(names, 3));
  error.parameters = names;
  return error.with_note("updates of a parameter do not reach what was computed from it")
      .with_help("compute it in each forward pass, or `detach` it if it is state that is carried between batches");
}

// Excludes inputs, which come from the data, and perturbations and fast weights, whose gradients the forward pass
// computes itself.
bool ForeignTensors::Leaf::is_recreated_weight() const {
  return source.is_new && !source.has_data && !source.has_state && acts_as_weight && has_gradient &&
         !reached_in_forward;
}

bool ForeignTensors::has_suspects() const {
  return std::ranges::any_of(leaves_, [](const Leaf& leaf) {
    return leaf.source.is_new ? leaf.is_recreated_weight() : leaf.may_be_persistent();
  });
}

std::vector<Diagnostic> ForeignTensors::diagnose(const ForeignTensors& first, bool self_contained) const {
  std::vector<const Leaf*> kept;
  std::vector<const Leaf*> recreated;
  for (const Leaf& leaf : leaves_) {
    const auto is_same = [&](const Leaf& earlier) { return earlier.tensor.is_same(leaf.tensor); };
    // One that the pass makes and hands on to the next, like a perturbation, is replaced in each.
    const bool is_replaced = std::ranges::any_of(first.leaves_, [&](const Leaf& earlier) {
      return is_same(earlier) && earlier.source.is_new && !earlier.is_recreated_weight();
    });
    const bool lasts = &first != this && std::ranges::any_of(first.leaves_, is_same) && !is_replaced;
    if (leaf.is_recreated_weight()) {
      recreated.push_back(&leaf);
    } else if ((leaf.attribute && leaf.has_gradient) ||
               (leaf.may_be_persistent() && lasts && (self_contained || leaf.acts_as_weight))) {
      kept.push_back(&leaf);
    }
  }
  std::vector<Diagnostic> found;
  if (!kept.empty()) {
    Diagnostic& diagnostic = found.emplace_back(diagnose_leaves(kept, "the model uses a weight that is not registered")
                                                    .with_help(model_.idioms.register_weight));
    if (!self_contained) diagnostic.severity = Severity::warning;
    if (self_contained) {
      diagnostic.with_note("it would never be updated or saved");
    } else {
      diagnostic.with_note(kept.front()->attribute
                               ? "it is in neither `parameters()` nor `state_dict()`, and its gradient is not averaged"
                               : "its gradient is not averaged with this model's");
    }
  }
  if (!recreated.empty()) {
    found.push_back(diagnose_leaves(recreated, "the model creates a new weight in each forward pass")
                        .with_note("it would be reinitialized in every step")
                        .with_help("create it once, in the constructor, and register it"));
  }
  return found;
}

Diagnostic ForeignTensors::diagnose_leaves(const std::vector<const Leaf*>& leaves, const std::string& fact) const {
  constexpr size_t kMostNotes = 4;
  Diagnostic error = model_.diagnose(Code::unregistered_state, fact);
  point_at(leaves.front()->span, error);
  if (const auto& attribute = leaves.front()->attribute) point_at(attribute->span, error);
  for (size_t i = 0; i < std::min(kMostNotes, leaves.size()); ++i) {
    const Leaf& leaf = *leaves[i];
    const ParameterInfo* original = original_of(leaf.tensor.detach(), model_.parameters);
    std::string subject = "a tensor of the shape " + c10::str(leaf.tensor.sizes());
    if (original != nullptr) subject = fmt::format("a stale copy of `{}`", original->name);
    if (leaf.attribute) subject = fmt::format("`{}`", leaf.attribute->name);
    error.with_note(fmt::format("{} goes into {}", subject, leaf.site.empty() ? "a custom function" : leaf.site));
  }
  for (const Leaf* leaf : leaves) {
    if (leaf->attribute) error.parameters.push_back(leaf->attribute->name);
  }
  if (leaves.size() > kMostNotes) error.with_note(fmt::format("there are {} more", leaves.size() - kMostNotes));
  return error;
}

}  // namespace trainer
