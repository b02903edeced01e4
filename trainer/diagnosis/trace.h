#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

namespace trainer {

/// Follows the values of some tensors through every operation that this thread runs while the trace lives,
/// with or without autograd. It does not see values that leave through `item` or a raw pointer.
class Trace {
 public:
  explicit Trace(const std::vector<at::Tensor>& sources);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// For each source, whether an operation has read its values.
  [[nodiscard]] std::vector<bool> read() const;
  /// For each source, whether its values went into `result`.
  [[nodiscard]] std::vector<bool> sources_of(const at::Tensor& result) const;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace trainer
