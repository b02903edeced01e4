#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/base/json.h"

namespace trainer {

enum class Severity { note, warning, error };

/// What went wrong. Scripts match on the names and plugins compile the numbers in, so neither ever changes: a new
/// code takes the next number.
enum class Code {
  invalid_config = 0,
  invalid_override = 1,
  replaced_block = 2,
  unknown_key = 3,
  unknown_type = 4,
  wrong_type = 5,
  missing_key = 6,
  out_of_range = 7,
  invalid_regex = 8,
  conflicting_options = 9,
  allennlp_difference = 10,
  ignored_key = 11,
  unsupported = 12,
  size_mismatch = 13,
  input_mismatch = 14,
  unknown_metric = 15,
  unknown_phase = 16,
  unmatched_regex = 17,
  plateau_mode = 18,
  unreadable_file = 19,
  unwritable_file = 20,
  invalid_data = 21,
  similar_labels = 22,
  unseen_label = 23,
  truncated_text = 24,
  skipped_rows = 25,
  download_failed = 26,
  invalid_pretrained = 27,
  invalid_weights = 28,
  missing_tensor = 29,
  invalid_archive = 30,
  partial_export = 31,
  invalid_plugin = 32,
  contract_broken = 33,
  folder_in_use = 34,
  invalid_checkpoint = 35,
  run_changed = 36,
  invalid_launch = 37,
  device_unavailable = 38,
  unused_pretrained = 39,
  unused_parameters = 40,
  disconnected_parameters = 41,
  conditional_parameters = 42,
  thawed_parameters = 43,
  pruned_parameters = 44,
  non_finite = 45,
  replicas_differ = 46,
  ranks_disagree = 47,
  modified_in_place = 48,
  out_of_memory = 49,
  forward_failed = 50,
  backward_failed = 51,
  rank_died = 52,
  rank_stalled = 53,
  slow_rank = 54,
  node_missing = 55,
  node_lost = 56,
  internal_error = 57,
  communication_failed = 58,
  device_failed = 59,
  mixed_precision = 60,
  unregistered_state = 61,
  archive_differs = 62,
  invalid_loss = 63,
  zero_gradients = 64,
  stateful_forward = 65,
  softmax_before_loss = 66,
  dropout_in_evaluation = 67,
  tokenizer_mismatch = 68,
  unknown_tokens = 69,
  wrapper_bypassed = 70,
  unmatched_weights = 71,
  rare_class = 72,
  tracking_failed = 73,
};

[[nodiscard]] std::string_view name_of(Severity severity);
[[nodiscard]] std::string_view name_of(Code code);
[[nodiscard]] std::vector<Code> all_codes();

/// A place in a file. Lines and columns count from 1, in bytes; 0 is unknown.
struct TRAINER_API Span {
  std::string file;
  int line = 0;
  int column = 0;
  int length = 0;
  std::string excerpt;  ///< The text of the line.
};

/// One message to the user. The notes give facts, and the help suggests a fix.
struct TRAINER_API Diagnostic {
  Severity severity = Severity::error;
  Code code = Code::internal_error;
  std::string message;
  std::string config_path;
  Span span;
  std::string label;  ///< Printed beside the span.
  std::vector<std::string> parameters;
  std::vector<int> ranks;
  std::vector<std::string> notes;
  std::string help;

  Diagnostic() = default;
  Diagnostic(Code code, std::string message, Severity severity = Severity::error);

  Diagnostic& in(std::string file, int line = 0);
  Diagnostic& with_note(std::string text);
  Diagnostic& with_help(std::string text);
};

void to_json(Json& json, const Diagnostic& diagnostic);
void from_json(const Json& json, Diagnostic& diagnostic);

[[nodiscard]] bool has_errors(const std::vector<Diagnostic>& diagnostics);

/// The exception for any problem that a user can fix. It holds at least one diagnostic.
class TRAINER_API Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);
  Error(Code code, std::string message);

  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// For a caller that knows more about where the error arose.
  [[nodiscard]] std::vector<Diagnostic>& diagnostics() { return diagnostics_; }

  /// 2 for a mistake in the command, config or data; 3 for stopped training; 1 for a bug in trainer.
  [[nodiscard]] int exit_status() const;

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace trainer
