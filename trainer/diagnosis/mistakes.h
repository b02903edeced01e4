#pragma once

#include <optional>
#include <vector>

#include "trainer/diagnosis/model_view.h"
#include "trainer/diagnosis/operations.h"
#include "trainer/diagnosis/random_state.h"

namespace trainer {

/// Throws `invalid-loss`, at the place of the model, unless `loss` is one real number.
void require_scalar_loss(const torch::Tensor& loss, const Locator& locate);

/// Watches one forward pass for mistakes that raise no error, and only make a model worse.
class MistakeWatch {
 public:
  /// `model` must outlive this.
  MistakeWatch(const ModelView& model, bool is_evaluation, torch::Device device);

  void observe(const Operation& operation, const Lineage::Position& position);
  /// The first warning of each kind.
  [[nodiscard]] std::vector<Diagnostic> findings() const;

 private:
  struct Probabilities {
    std::string operation;
    std::string site;
    Span span;
  };

  void follow_probabilities(const Operation& operation, const Lineage::Position& position);
  void watch_dropout(const Operation& operation, const Lineage::Position& position);

  const ModelView& model_;
  torch::Device device_;
  ByStorage<std::optional<Probabilities>> probabilities_;
  std::optional<RandomState> random_state_;  ///< In evaluation.
  std::optional<Diagnostic> softmax_;
  std::optional<Diagnostic> dropout_;
};

}  // namespace trainer
