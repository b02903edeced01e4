#pragma once

#include <map>
#include <optional>
#include <vector>

#include "trainer/diagnosis/verdict.h"
#include "trainer/io/reporter.h"

namespace trainer {

/// Watches which parameters get gradients during training, since a probe cannot prove that one never will.
/// Each `std::vector<bool>` has a flag for each parameter.
class UsageMonitor {
 public:
  /// Prunes what `treatments` says. `strictness` is where the config has `find_unused_parameters: false`.
  UsageMonitor(Parameters parameters, std::vector<Treatment> treatments, const std::vector<Regex>& allowed,
               std::optional<Place> strictness);
  UsageMonitor(const UsageMonitor&) = delete;
  UsageMonitor& operator=(const UsageMonitor&) = delete;
  ~UsageMonitor();

  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  /// Those that are neither frozen nor pruned.
  [[nodiscard]] std::vector<torch::Tensor> active() const;

  /// After the backward pass of a batch with a loss: which parameters it gave a gradient. If the config is strict,
  /// one that is left without is an error.
  [[nodiscard]] std::vector<bool> finish_batch(const Batch& batch, int64_t step, int rank);

  /// Given what all ranks' batches of a step reached: thaws the frozen ones among it, and returns them.
  [[nodiscard]] std::vector<torch::Tensor> finish_step(const std::vector<bool>& reached, int64_t step,
                                                       Reporter& reporter);

  /// A doubted parameter that has had no gradient so far is an error.
  void finish_epoch() const;

 private:
  [[nodiscard]] bool is_active(size_t index) const;

  Parameters parameters_;
  std::vector<Treatment> treatments_;
  std::vector<bool> allowed_;
  std::optional<Place> strictness_;
  std::vector<char> arrived_;  ///< Bytes, not bits: hooks may run on several threads.
  std::map<size_t, unsigned> hooks_;
};

}  // namespace trainer
