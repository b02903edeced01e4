#pragma once

#include "trainer/base/api.h"
#include "trainer/nn/module.h"

namespace trainer {

class TRAINER_API Activation : public Module {
 public:
  static constexpr Kind kKind{"activation"};
  using Factory = FactoryOf<Activation>;

  [[nodiscard]] virtual torch::Tensor forward(const torch::Tensor& input) = 0;
};

void register_activations(Registry& registry);

}  // namespace trainer
