#pragma once

#include <map>
#include <optional>
#include <vector>

#include "trainer/diagnosis/verdict.h"
#include "trainer/base/reporter.h"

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

  /// Whether a parameter is neither frozen nor pruned.
  [[nodiscard]] bool is_active(size_t index) const;

  /// The dormant parameters that the model has made trainable.
  [[nodiscard]] std::vector<bool> awakened() const;
  /// Takes the `treatments` of those that are `chosen`. They stay frozen until their first gradient.
  void reconsider(const std::vector<bool>& chosen, const std::vector<Treatment>& treatments);

  /// Before a batch's backward pass.
  void begin_batch();
  /// After the backward pass of a batch with a loss: which of the phase's `members` it gave a gradient. If the
  /// config is strict, one that is left without is an error, which says the batch's `origin`.
  [[nodiscard]] std::vector<bool> finish_batch(const std::vector<bool>& members,
                                               const std::function<std::string()>& origin, int64_t step,
                                               int rank) const;

  /// After a phase with a loss. Given what all ranks' batches reached among its `members`, thaws the frozen ones among
  /// it. That includes those which were not trainable at first.
  void finish_step(const std::vector<bool>& members, const std::vector<bool>& reached, int64_t step,
                   Reporter& reporter);

  /// A doubted parameter that has had no gradient from its losses so far is an error.
  void finish_epoch() const;

  /// For a checkpoint. What is pruned must be so already.
  [[nodiscard]] Json state() const { return {{"treatments", treatments_}, {"had_loss", had_loss_}}; }
  void restore(const Json& state);

 private:
  Parameters parameters_;
  std::vector<Treatment> treatments_;
  std::vector<bool> allowed_;
  std::vector<bool> had_loss_;
  std::optional<Place> strictness_;
  std::vector<char> arrived_;  ///< Bytes, not bits: hooks may run on several threads.
  std::map<size_t, unsigned> hooks_;
};

}  // namespace trainer
