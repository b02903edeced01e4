#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "trainer/diagnosis/findings.h"
#include "trainer/diagnosis/model_view.h"

namespace trainer {

/// The probe for a user's own loop. It runs no passes itself, but traces the loop's first ones, from the model's
/// forward pass to the start of the backward pass. It traces again when a parameter that has become trainable gets no
/// gradient, and costs nothing in between.
class LiveProbe {
 public:
  /// `model` must outlive this.
  LiveProbe(const ModelView& model, torch::Device device);
  LiveProbe(const LiveProbe&) = delete;
  LiveProbe& operator=(const LiveProbe&) = delete;
  ~LiveProbe();

  void begin_forward(const std::vector<torch::Tensor>& inputs, bool is_training);
  void end_forward(const std::vector<torch::Tensor>& outputs);
  /// Inside a backward pass that reaches the model.
  void begin_backward();
  /// `arrived` flags the parameters that received a gradient in that pass.
  void end_backward(const std::vector<bool>& arrived);
  /// Collects the findings of the traced pass, even if its backward pass never reached the model.
  void catch_up();
  /// Traces one more pass, to find where gradients become zero.
  void request_zero_origins() { wants_zero_origins_ = true; }

  /// `Usage::losses` counts only traced passes, while `Usage::gradients` counts all backward passes on this rank.
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// The mistakes that have been found since the last call.
  [[nodiscard]] std::vector<Diagnostic> take_mistakes() { return std::exchange(findings_.diagnostics, {}); }
  /// Whether a traced pass has computed in float16.
  [[nodiscard]] bool uses_float16() const { return uses_float16_; }
  /// After autograd's in-place modification error: names the operations that saved and overwrote the tensor, if traced.
  [[nodiscard]] std::optional<Diagnostic> explain_overwrite() const;

 private:
  class TracedPass;
  class Evaluation;

  [[nodiscard]] bool wants_trace() const;

  const ModelView& model_;
  torch::Device device_;
  Findings findings_;
  std::shared_ptr<TracedPass> pass_;
  std::unique_ptr<Evaluation> evaluation_;
  int passes_ = 0;
  int abandoned_ = 0;
  bool has_seen_evaluation_ = false;
  bool wants_zero_origins_ = false;
  bool uses_float16_ = false;
};

}  // namespace trainer
