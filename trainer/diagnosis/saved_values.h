#pragma once

#include <functional>
#include <utility>

#include "trainer/diagnosis/model_view.h"
#include "trainer/distributed/tensor_views.h"

namespace trainer {

/// A copy of some tensors' values, to restore later.
class SavedValues {
 public:
  /// `restore` asks for the `tensors` again, since a forward pass may replace one.
  explicit SavedValues(std::function<NamedTensors()> tensors) : tensors_(std::move(tensors)) {
    for (const auto& [name, tensor] : tensors_()) saved_[name] = tensor.detach().clone();
  }

  /// Skips a tensor whose shape has changed: it is a cache, and the model may have stored its size.
  void restore() const {
    for (const auto& [name, tensor] : tensors_()) {
      const auto saved = saved_.find(name);
      if (saved != saved_.end() && saved->second.sizes() == tensor.sizes()) copy_values(tensor, saved->second);
    }
  }

 private:
  std::function<NamedTensors()> tensors_;
  NamedTensors saved_;
};

}  // namespace trainer
