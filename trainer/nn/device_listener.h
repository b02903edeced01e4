#pragma once

namespace trainer {

/// A mixin for a module whose parameters need a device-specific memory layout, such as cuDNN's flattened RNN weights.
class DeviceListener {
 public:
  virtual ~DeviceListener() = default;

  /// `move_to` calls this once the parameters are on the new device.
  virtual void after_move() const = 0;
};

}  // namespace trainer
