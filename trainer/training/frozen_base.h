#pragma once

#include <functional>
#include <map>

#include "trainer/models/model.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// The pretrained weights that LoRA has frozen. Building the model reloads them, so checkpoints omit them.
/// A tensor that is unfrozen and then changes is saved like any other.
class FrozenBase {
 public:
  /// `model` has just been built.
  explicit FrozenBase(const Model& model);

  [[nodiscard]] const std::map<std::string, int64_t>& checksums() const { return checksums_; }
  /// Throws `run-changed` unless a checkpoint's `stored` checksums are the same.
  void check_same(const Json& stored) const;

  [[nodiscard]] NamedTensors remove_from(NamedTensors state) const;
  /// Adds the omitted tensors to the weights in `file`: from `model`, or from `build()` if they have changed since.
  void complete(const Path& file, const Model& model, const std::function<std::shared_ptr<Model>()>& build,
                const std::function<void()>& on_progress) const;

 private:
  [[nodiscard]] bool is_unchanged(const std::string& name, const torch::Tensor& tensor) const;

  std::map<std::string, int64_t> checksums_;
};

}  // namespace trainer
