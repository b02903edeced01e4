#pragma once

#include <functional>

#include "plugins/python/interpreter.h"
#include "trainer/models/external_model.h"
#include "trainer/nn/device_listener.h"

namespace trainer::python {

/// A `trainer_host.model.Model`. Its modules are mirrored here, and share their tensors with Python.
class PythonModel final : public ExternalModel, public DeviceListener {  // NOLINT(misc-multiple-inheritance)
 public:
  /// `build` returns the Python object. `tracks_epoch` keeps its `epoch` current, like `track_epoch_callback`.
  explicit PythonModel(const std::function<Json()>& build, bool tracks_epoch = false);

  Output forward(const Batch& batch) override;
  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override;
  void train(bool on = true) override;  // NOLINT(google-default-arguments): as in the base class.
  void begin_epoch(int64_t epoch) override;
  void after_update(int64_t step) override;
  void after_move() const override;

  [[nodiscard]] std::vector<std::string> metric_names() const override { return {"python"}; }
  void add_source_info(ModelView& view) const override;
  void add_frames(const std::exception& error, Diagnostic& diagnostic) const override;
  [[nodiscard]] Json attributes() const override;
  void restore_attributes(const Json& attributes) override;

 private:
  /// Rebuilds the module tree from `tensors`, which is null if Python has replaced no parameter or buffer.
  void mirror(const Json& tensors);

  Object model_;
  bool tracks_epoch_;
};

}  // namespace trainer::python
