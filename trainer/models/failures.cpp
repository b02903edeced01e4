#include "trainer/models/failures.h"

#include <format>
#include <new>

#include "trainer/io/text_file.h"
#include "trainer/nn/parameters.h"

namespace trainer {

std::string first_line_of_cause(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  const std::string_view cause = trimmed(torch_error != nullptr ? torch_error->what_without_backtrace() : error.what());
  return std::string(cause.substr(0, cause.find('\n')));
}

bool is_out_of_memory(const std::exception& error) {
  // The CPU allocator throws a plain c10::Error.
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         std::string_view(error.what()).find("DefaultCPUAllocator") != std::string_view::npos;
}

Diagnostic diagnose_exception(const std::exception& error, Code fallback, const Model& model, const Batch& batch) {
  Diagnostic diagnostic;
  if (const auto name = pruned_name_in(error)) {
    diagnostic =
        model.place().diagnose(Code::pruned_parameters, std::format("the model uses `{}`, which has no values", *name));
    diagnostic.parameters = {*name};
    diagnostic.with_note("it was pruned because no probe batch read it")
        .with_help("train with `trainer.unused_parameters.pretrained: 'freeze'`, which keeps it");
  } else if (is_out_of_memory(error)) {
    diagnostic = Diagnostic(Code::out_of_memory, "there is not enough memory for a batch of " + batch.shape());
    diagnostic.with_note(first_line_of_cause(error))
        .with_help(
            "lower `batch_size`, and raise `trainer.num_gradient_accumulation_steps` to match; or cut long texts");
  } else {
    const char* pass = fallback == Code::backward_failed ? "backward" : "forward";
    diagnostic = model.place().diagnose(
        fallback, std::format("the model's {} pass failed: {}", pass, first_line_of_cause(error)));
  }
  return diagnostic.with_note("the batch has " + batch.origin());
}

}  // namespace trainer
