#pragma once

#include "trainer/diagnosis/model_view.h"
#include "trainer/models/model.h"

namespace trainer {

/// A model in another language, whose tensors are registered here too. The plugin `python` implements this.
/// The names of its scores are known only once it has seen data.
class ExternalModel : public Model {
 public:
  /// Lets diagnostics point to lines of the model's source.
  virtual void add_source_info(ModelView& view) const = 0;
  /// Adds the source line and the stack frames of `error`, which a pass of the model threw, to `diagnostic`.
  virtual void add_frames(const std::exception& error, Diagnostic& diagnostic) const = 0;

  /// The numeric attributes that the model has changed, such as a step counter. Checkpoints save them.
  [[nodiscard]] virtual Json attributes() const = 0;
  virtual void restore_attributes(const Json& attributes) = 0;
};

/// Null for a native model.
[[nodiscard]] inline const ExternalModel* as_external(const Model& model) {
  return dynamic_cast<const ExternalModel*>(&model);
}

}  // namespace trainer
