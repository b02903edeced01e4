#include "trainer/diagnosis/mistakes.h"

#include <algorithm>

#include "trainer/diagnosis/sites.h"

namespace trainer {
namespace {

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// Whether an operation's results are values of its first input. Views need no entry.
bool only_rearranges(const std::string& name) {
  return is_among(name, {"to", "type_as", "contiguous", "clone", "reshape", "flatten", "index", "index_select",
                         "masked_select", "cat", "stack", "dropout"});
}

/// Whether `loss` applies `activation`, or its logarithm, by itself.
bool expects_logits(const std::string& loss, const std::string& activation) {
  if (activation == "sigmoid") return loss == "binary_cross_entropy_with_logits";
  return is_among(loss, {"cross_entropy_loss", "log_softmax"}) || loss.starts_with("nll_loss");
}

/// Other operations may draw random numbers in evaluation, as a variational model's do.
bool has_dropout(const std::string& name) {
  return name.find("dropout") != std::string::npos || name.find("attention") != std::string::npos ||
         is_among(name, {"layer_norm", "lstm", "gru", "rnn_tanh", "rnn_relu"});
}

}  // namespace

void require_scalar_loss(const torch::Tensor& loss, const Locator& locate) {
  if (loss.numel() == 1 && loss.is_floating_point()) return;
  Diagnostic error(Code::invalid_loss,
                   c10::str("the loss must be one real number, but is ", loss.scalar_type(), " ", loss.sizes()));
  locate(error);
  throw Error(loss.numel() > 1 ? error.with_help("take its mean or its sum") : error);
}

MistakeWatch::MistakeWatch(const ModelView& model, bool is_evaluation, torch::Device device)
    : model_(model), device_(device) {
  if (is_evaluation) random_state_.emplace(device);
}

void MistakeWatch::observe(const Operation& operation, const Lineage::Position& position) {
  random_state_ ? watch_dropout(operation, position) : follow_probabilities(operation, position);
}

void MistakeWatch::follow_probabilities(const Operation& operation, const Lineage::Position& position) {
  if (operation.inputs.empty() || operation.outputs.empty()) return;
  const torch::Tensor& input = operation.inputs.front();
  const std::optional<Probabilities> given = probabilities_[input];
  if (given && input.requires_grad() && !softmax_ && expects_logits(operation.name, given->operation)) {
    const bool needs_logarithm = operation.name.starts_with("nll_loss");
    softmax_ = model_
                   .diagnose(Code::softmax_before_loss,
                             fmt::format("`{}` is given probabilities, but expects {}", operation.name,
                                         needs_logarithm ? "their logarithms" : "logits"))
                   .with_note("they come from " + given->site)
                   .with_help(needs_logarithm ? "use `log_softmax`"
                                              : fmt::format("give it the input of that `{}`", given->operation));
    softmax_->severity = Severity::warning;
    point_at(given->span, *softmax_);
  }
  std::optional<Probabilities>& result = probabilities_[operation.outputs.front()];
  if (is_among(operation.name, {"softmax", "sigmoid"})) {
    result = {operation.name, describe_site(operation.name, position, model_.parameters), position.site.span};
  } else if (only_rearranges(operation.name)) {
    result = given;
  } else if (operation.overwrites) {
    result.reset();
  }
}

// Dropout was active if the generator's state changed, however the operation takes its rate and training flag.
void MistakeWatch::watch_dropout(const Operation& operation, const Lineage::Position& position) {
  const std::optional<RandomState> before = std::exchange(random_state_, RandomState(device_));
  if (before == random_state_ || dropout_ || !has_dropout(operation.name)) return;
  dropout_ = model_.diagnose(Code::dropout_in_evaluation, "dropout stays on while the model is scored")
                 .with_note("it is in " + describe_site(operation.name, position, model_.parameters))
                 .with_help(fmt::format("pass it {}, or register its module, so that `eval` reaches it",
                                        model_.idioms.training_flag));
  dropout_->severity = Severity::warning;
  point_at(position.site.span, *dropout_);
}

std::vector<Diagnostic> MistakeWatch::findings() const {
  std::vector<Diagnostic> found;
  if (softmax_) found.push_back(*softmax_);
  if (dropout_) found.push_back(*dropout_);
  return found;
}

}  // namespace trainer
