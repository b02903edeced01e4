#include "trainer/ddp/non_finite_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "trainer/ddp/replay_scope.h"
#include "trainer/diagnosis/random_state.h"
#include "trainer/diagnosis/saved_values.h"

namespace trainer {
namespace {

/// `GradScaler` halves its scale after each overflow, so a normal run of overflows never lasts this long.
constexpr int64_t kMaxConsecutiveOverflows = 32;
constexpr int64_t kLargestKeptOutput = 1 << 18;
constexpr size_t kMaxKeptOutputs = 16;

torch::Tensor stored_values(const torch::Tensor& tensor) {
  return tensor.is_sparse() ? tensor._values() : tensor.detach();
}

bool has_non_finite(const torch::Tensor& tensor) { return !stored_values(tensor).isfinite().all().item<bool>(); }

}  // namespace

std::vector<double> gradient_norms_of(const ParameterInfos& parameters) {
  std::vector<torch::Tensor> gradients;
  for (const ParameterInfo& parameter : parameters) {
    if (parameter.tensor.grad().defined()) gradients.push_back(stored_values(parameter.tensor.grad()));
  }
  std::vector<double> norms(parameters.size());
  if (gradients.empty()) return norms;
  std::vector<torch::Tensor> parts = torch::_foreach_norm(gradients);
  for (torch::Tensor& part : parts) part = part.to(gradients.front().device());
  const torch::Tensor host = torch::stack(parts).to(torch::kCPU, torch::kFloat64);
  const auto* next = host.const_data_ptr<double>();
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].tensor.grad().defined()) norms[i] = *next++;
  }
  return norms;
}

Diagnostic diagnose_non_finite(const ModelView& model, const NonFiniteOrigin& origin, const std::string& when) {
  Diagnostic diagnostic =
      model.diagnose(Code::non_finite,
                     fmt::format("the {} is not finite {}", origin.in_gradient ? "gradient" : "model's result", when));
  point_at(origin.span, diagnostic);
  if (!origin.parameter.empty()) diagnostic.parameters = {origin.parameter};
  if (!origin.site.empty()) {
    diagnostic.with_note(fmt::format("it begins at {}{}", origin.in_gradient ? "the gradient of " : "", origin.site));
  }
  const auto is_broken = [](const ParameterInfo& parameter) { return has_non_finite(parameter.tensor); };
  if (const auto broken = std::ranges::find_if(model.parameters, is_broken); broken != model.parameters.end()) {
    diagnostic.parameters = {broken->name};
    return diagnostic.with_note(fmt::format("`{}` itself is not finite", broken->name))
        .with_help("check its initialization, the learning rate, and the optimizer's `eps`");
  }
  return diagnostic.with_help("check that operation's input, which may be the batch itself");
}

void NonFiniteCheck::note_outputs(const std::vector<torch::Tensor>& outputs) {
  for (const torch::Tensor& output : outputs) {
    const bool is_small = output.has_storage() && output.storage().nbytes() <= kLargestKeptOutput * sizeof(float);
    if (!is_on() || !is_small || !output.requires_grad() || !output.is_floating_point()) continue;
    if (outputs_.size() == kMaxKeptOutputs) outputs_.erase(outputs_.begin());
    outputs_.push_back(output.detach());
  }
}

bool NonFiniteCheck::vote(const std::vector<double>& norms) const {
  for (size_t i = 0; i < norms.size() && is_on(); ++i) {
    if (!std::isfinite(norms[i]) && has_non_finite(model_.parameters[i].tensor.grad())) return true;
  }
  return false;
}

// Minus infinity does not count, since masked logits have that value.
bool NonFiniteCheck::has_bad_outputs(const std::vector<torch::Tensor>& outputs) const {
  const bool here = std::ranges::any_of(
      outputs, [](const torch::Tensor& output) { return (output.isnan() | output.isposinf()).any().item<bool>(); });
  return std::ranges::count(group_.gather(here), Json(true)) > 0;
}

void NonFiniteCheck::finish_step(int64_t step, const StepInfo& info) {
  const std::vector<torch::Tensor> outputs = std::exchange(outputs_, {});
  consecutive_bad_steps_ = info.is_non_finite ? consecutive_bad_steps_ + 1 : 0;
  if (!info.is_non_finite) return;
  if (info.uses_float16 && consecutive_bad_steps_ < kMaxConsecutiveOverflows && !has_bad_outputs(outputs)) return;
  is_settled_ = true;

  // The reduction has spread one rank's NaN to all, so each rank replays its own batches.
  std::optional<Diagnostic> found;
  bool all_replayed = true;
  for (int rank = -1; const Json& finding : group_.gather(info.can_replay ? replay(step) : Json())) {
    ++rank;
    all_replayed = all_replayed && !finding.is_null();
    if (!finding.is_object()) continue;
    if (!found) {
      found = finding.get<Diagnostic>();
      if (group_.size() > 1) found->with_note(fmt::format("it comes from the batch of rank {}", rank));
    }
    found->ranks.push_back(rank);
  }
  if (!found) {
    found = model_.diagnose(Code::non_finite, fmt::format("the gradient is not finite in step {}", step));
    point_at(script_.where(), *found);
    if (all_replayed) {
      found->with_note("the model's own operations gave finite values when they ran again, so look at the loss");
    }
    found->with_help("`torch.autograd.set_detect_anomaly(True)` stops at the operation");
  }
  log_.diagnose(*found);
}

// Replays every call, even after a finding, since the other ranks may be waiting in a collective inside the model.
Json NonFiniteCheck::replay(int64_t step) const {
  const ReplayScope replaying;
  const SavedValues buffers(model_.buffers);
  const RandomState randomness(group_.device());
  std::optional<NonFiniteOrigin> first;
  const std::vector<ForwardPass> calls = script_.recent_calls();
  bool has_failed = calls.empty();
  for (const ForwardPass& call : calls) {
    try {
      const std::optional<NonFiniteOrigin> origin = find_non_finite(model_, call);
      if (!first) first = origin;
    } catch (const std::exception&) {
      has_failed = true;  // A model may not support a second call with the same inputs.
    }
  }
  buffers.restore();
  randomness.restore();
  if (first) return diagnose_non_finite(model_, *first, fmt::format("in step {}", step));
  return has_failed ? Json() : Json(false);
}

}  // namespace trainer
