#pragma once

#include <vector>

#include "trainer/base/api.h"
#include "trainer/nn/parameters.h"

namespace trainer {

class TRAINER_API Regularizer : public Component {
 public:
  static constexpr Kind kKind{"regularizer", "l2"};
  using Factory = FactoryOf<Regularizer>;

  /// A scalar that autograd can differentiate.
  [[nodiscard]] virtual torch::Tensor penalty(const torch::Tensor& parameter) const = 0;
};

void register_regularizers(Registry& registry);

/// A model's `regularizer` block.
struct RegularizerRules {
  std::vector<std::pair<Regex, Spec<Regularizer>>> regexes;

  void describe(Fields& field);

  /// For each parameter, the regularizer of the first regex that matches it, or null.
  [[nodiscard]] std::vector<std::shared_ptr<Regularizer>> assign(const Parameters& parameters) const;
};

}  // namespace trainer
