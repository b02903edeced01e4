#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

enum class Severity { note, warning, error };

/// What went wrong. Scripts match on the names, so a code is never renamed or removed.
enum class Code {
  invalid_config,
  invalid_override,
  replaced_block,
  unknown_key,
  unknown_type,
  wrong_type,
  missing_key,
  out_of_range,
  invalid_regex,
  conflicting_options,
  allennlp_difference,
  ignored_key,
  unsupported,
  size_mismatch,
  input_mismatch,
  unknown_metric,
  unknown_phase,
  unmatched_regex,
  plateau_mode,
  unreadable_file,
  unwritable_file,
  invalid_data,
  similar_labels,
  unseen_label,
  truncated_text,
  skipped_rows,
  download_failed,
  invalid_pretrained,
  invalid_weights,
  missing_tensor,
  invalid_archive,
  partial_export,
  invalid_plugin,
  contract_broken,
  folder_in_use,
  invalid_checkpoint,
  run_changed,
  invalid_launch,
  device_unavailable,
  unused_pretrained,
  unused_parameters,
  disconnected_parameters,
  conditional_parameters,
  thawed_parameters,
  pruned_parameters,
  non_finite,
  replicas_differ,
  ranks_disagree,
  modified_in_place,
  out_of_memory,
  forward_failed,
  backward_failed,
  rank_died,
  rank_stalled,
  slow_rank,
  node_missing,
  node_lost,
  internal_error,
};

[[nodiscard]] std::string_view name_of(Severity severity);
[[nodiscard]] std::string_view name_of(Code code);
[[nodiscard]] std::vector<Code> all_codes();

/// A place in a file. Lines and columns count from 1, in bytes; 0 is unknown.
struct Span {
  std::string file;
  int line = 0;
  int column = 0;
  int length = 0;
  std::string excerpt;  ///< The text of the line.
};

/// One message to the user. Notes give facts, and help gives a change.
struct Diagnostic {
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

/// The exception for all that a user can mend. It holds at least one diagnostic.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);
  Error(Code code, std::string message);

  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// For a caller that knows more about where the error arose.
  [[nodiscard]] std::vector<Diagnostic>& diagnostics() { return diagnostics_; }

  /// 2 for a mistake in the command, config or data; 3 for stopped training; 1 for a bug of ours.
  [[nodiscard]] int exit_status() const;

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace trainer
