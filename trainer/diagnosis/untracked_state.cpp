#include "trainer/diagnosis/untracked_state.h"

#include <fmt/format.h>

#include <cmath>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/gradient_stash.h"
#include "trainer/diagnosis/random_state.h"

namespace trainer {

std::optional<double> loss_of_pass(const ModelView& model, const ForwardPass& forward, torch::Device device) {
  const GradientStash gradients(tensors_of(model.parameters));
  const RandomState randomness(device);
  const torch::Tensor loss = forward();
  randomness.restore();
  return loss.defined() ? std::optional(loss.item<double>()) : std::nullopt;
}

bool is_same_loss(std::optional<double> first, std::optional<double> second, torch::Device device) {
  const double tolerance = device.is_cpu() ? 1e-5 : 1e-2;
  return !first || !second || !(std::abs(*first - *second) > tolerance * std::abs(*first));
}

Diagnostic diagnose_untracked_state(const ModelView& model, std::pair<double, double> losses,
                                    const std::vector<std::string>& abandoned, const OptionNames& names) {
  Diagnostic warning = model.diagnose(
      Code::stateful_forward,
      "the forward pass keeps state outside its parameters and buffers, so the result depends on the number of ranks");
  warning.severity = Severity::warning;
  warning.parameters = abandoned;
  warning.with_note(fmt::format("with the same weights and random numbers, one batch gave the losses {:.6g} and {:.6g}",
                                losses.first, losses.second));
  if (abandoned.empty()) {
    return warning.with_help(
        fmt::format("count steps in {}, and draw random numbers from the default generator", names.after_update));
  }
  return warning
      .with_note(
          fmt::format("only the first pass read {}, so the model has replaced it with a tensor that is never saved",
                      quote_all(abandoned, 3)))
      .with_help("write to a buffer in place, with `copy_`");
}

}  // namespace trainer
