#pragma once

#include "trainer/base/api.h"
#include "trainer/nn/parameters.h"

namespace trainer {

class TRAINER_API Initializer : public Component {
 public:
  static constexpr Kind kKind{"initializer", "normal"};
  using Factory = FactoryOf<Initializer, PretrainedStore&>;

  /// Overwrites the parameter's values. Autograd is off.
  virtual void apply(const Parameter& parameter) const = 0;
};

void register_initializers(Registry& registry);

/// A model's `initializer` block.
struct InitializerRules {
  std::vector<std::pair<Regex, Spec<Initializer>>> regexes;
  std::vector<Regex> prevent_regexes;

  void describe(Fields& field);
  void apply(const Parameters& parameters, PretrainedStore& pretrained) const;
};

}  // namespace trainer
