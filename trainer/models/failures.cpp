#include "trainer/models/failures.h"

#include <fmt/format.h>

#include "trainer/diagnosis/exceptions.h"
#include "trainer/diagnosis/pruning.h"
#include "trainer/models/external_model.h"

namespace trainer {

Diagnostic diagnose_exception(const std::exception& error, Code fallback, const Model& model, const Batch& batch) {
  Diagnostic diagnostic;
  if (const auto name = pruned_name_in(error)) {
    diagnostic =
        model.place().diagnose(Code::pruned_parameters, fmt::format("the model uses `{}`, which has no values", *name));
    diagnostic.parameters = {*name};
    diagnostic.with_note("it was pruned because no probe batch read it")
        .with_help("train with `trainer.unused_parameters.pretrained: 'freeze'`, which keeps it");
  } else if (is_out_of_memory(error)) {
    diagnostic = Diagnostic(Code::out_of_memory, "there is not enough memory for a batch of " + batch.shape());
    diagnostic.with_note(first_line_of_cause(error))
        .with_help(
            "lower `batch_size`, and raise `trainer.num_gradient_accumulation_steps` to match; or cut long texts");
  } else if (is_device_failure(error)) {
    diagnostic = diagnose_device_failure(error);
    model.place().locate(diagnostic);
  } else {
    const char* pass = fallback == Code::backward_failed ? "backward" : "forward";
    diagnostic = model.place().diagnose(
        fallback, fmt::format("the model's {} pass failed: {}", pass, first_line_of_cause(error)));
  }
  if (const ExternalModel* external = as_external(model)) external->add_frames(error, diagnostic);
  return diagnostic.with_note("the batch has " + batch.origin());
}

bool name_failing_row(const Batch& batch, torch::Device device, const std::function<void(const Batch&)>& forward,
                      const std::optional<std::string>& cause, Diagnostic& diagnostic) {
  std::string note;
  bool any_passes = false;
  for (int64_t index = 0; index < batch.size() && (note.empty() || !any_passes); ++index) {
    const Batch row = batch.row(index, device);
    try {
      forward(row);
      any_passes = true;
    } catch (const std::exception& error) {
      const std::string row_cause = first_line_of_cause(error);
      if (!note.empty() || cause.value_or(row_cause) != row_cause) continue;
      note = cause ? "it fails for " + row.origin() : fmt::format("on the CPU, {} fails: {}", row.origin(), row_cause);
    }
  }
  if (note.empty() || !any_passes) return false;
  diagnostic.with_note(note);
  return true;
}

}  // namespace trainer
