#pragma once

#include "trainer/experiment/saved_model.h"
#include "trainer/transformers/backbone.h"

namespace trainer {

/// A model's layers outside its backbone, under the names that `transformers` gives them.
struct HubHead {
  std::string task = {};  ///< The class name's suffix, such as "ForMultipleChoice". Empty for the backbone alone.
  NamedTensors weights = {};
  std::vector<std::string> labels = {};  ///< By id.
  Json settings = Json::object();        ///< Further keys of `config.json`.
  std::string limitation = {};           ///< Why no class fits, or empty.
};

/// `model` is that of `saved`, and `architecture` is that of its only backbone.
[[nodiscard]] HubHead hub_head_of(const SavedModel& saved, const Model& model, const Architecture& architecture);

}  // namespace trainer
