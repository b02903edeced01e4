#include "trainer/base/diagnostic.h"

#include <algorithm>
#include <array>
#include <utility>

namespace trainer {
namespace {

constexpr int kBug = 1;
constexpr int kMistake = 2;
constexpr int kStopped = 3;

struct CodeEntry {
  Code code;
  std::string_view name;
  int exit_status;
};

constexpr auto kCodes = std::to_array<CodeEntry>({
    {Code::invalid_config, "invalid-config", kMistake},
    {Code::invalid_override, "invalid-override", kMistake},
    {Code::replaced_block, "replaced-block", kMistake},
    {Code::unknown_key, "unknown-key", kMistake},
    {Code::unknown_type, "unknown-type", kMistake},
    {Code::wrong_type, "wrong-type", kMistake},
    {Code::missing_key, "missing-key", kMistake},
    {Code::out_of_range, "out-of-range", kMistake},
    {Code::invalid_regex, "invalid-regex", kMistake},
    {Code::conflicting_options, "conflicting-options", kMistake},
    {Code::allennlp_difference, "allennlp-difference", kMistake},
    {Code::ignored_key, "ignored-key", kMistake},
    {Code::unsupported, "unsupported", kMistake},
    {Code::size_mismatch, "size-mismatch", kMistake},
    {Code::input_mismatch, "input-mismatch", kMistake},
    {Code::unknown_metric, "unknown-metric", kMistake},
    {Code::unknown_phase, "unknown-phase", kMistake},
    {Code::unmatched_regex, "unmatched-regex", kMistake},
    {Code::plateau_mode, "plateau-mode", kMistake},
    {Code::unreadable_file, "unreadable-file", kMistake},
    {Code::unwritable_file, "unwritable-file", kMistake},
    {Code::invalid_data, "invalid-data", kMistake},
    {Code::similar_labels, "similar-labels", kMistake},
    {Code::unseen_label, "unseen-label", kMistake},
    {Code::truncated_text, "truncated-text", kMistake},
    {Code::skipped_rows, "skipped-rows", kMistake},
    {Code::download_failed, "download-failed", kMistake},
    {Code::invalid_pretrained, "invalid-pretrained", kMistake},
    {Code::invalid_weights, "invalid-weights", kMistake},
    {Code::missing_tensor, "missing-tensor", kMistake},
    {Code::invalid_archive, "invalid-archive", kMistake},
    {Code::partial_export, "partial-export", kMistake},
    {Code::invalid_plugin, "invalid-plugin", kMistake},
    {Code::contract_broken, "contract-broken", kStopped},
    {Code::folder_in_use, "folder-in-use", kMistake},
    {Code::invalid_checkpoint, "invalid-checkpoint", kMistake},
    {Code::run_changed, "run-changed", kMistake},
    {Code::invalid_launch, "invalid-launch", kMistake},
    {Code::device_unavailable, "device-unavailable", kMistake},
    {Code::unused_pretrained, "unused-pretrained", kStopped},
    {Code::unused_parameters, "unused-parameters", kStopped},
    {Code::disconnected_parameters, "disconnected-parameters", kStopped},
    {Code::conditional_parameters, "conditional-parameters", kStopped},
    {Code::thawed_parameters, "thawed-parameters", kStopped},
    {Code::pruned_parameters, "pruned-parameters", kStopped},
    {Code::non_finite, "non-finite", kStopped},
    {Code::replicas_differ, "replicas-differ", kStopped},
    {Code::ranks_disagree, "ranks-disagree", kStopped},
    {Code::modified_in_place, "modified-in-place", kStopped},
    {Code::out_of_memory, "out-of-memory", kStopped},
    {Code::forward_failed, "forward-failed", kStopped},
    {Code::backward_failed, "backward-failed", kStopped},
    {Code::rank_died, "rank-died", kStopped},
    {Code::rank_stalled, "rank-stalled", kStopped},
    {Code::slow_rank, "slow-rank", kStopped},
    {Code::node_missing, "node-missing", kStopped},
    {Code::node_lost, "node-lost", kStopped},
    {Code::internal_error, "internal-error", kBug},
    {Code::communication_failed, "communication-failed", kStopped},
    {Code::device_failed, "device-failed", kStopped},
    {Code::mixed_precision, "mixed-precision", kMistake},
    {Code::unregistered_state, "unregistered-state", kStopped},
    {Code::archive_differs, "archive-differs", kStopped},
    {Code::invalid_loss, "invalid-loss", kStopped},
    {Code::zero_gradients, "zero-gradients", kStopped},
    {Code::stateful_forward, "stateful-forward", kStopped},
    {Code::softmax_before_loss, "softmax-before-loss", kStopped},
    {Code::dropout_in_evaluation, "dropout-in-evaluation", kStopped},
    {Code::tokenizer_mismatch, "tokenizer-mismatch", kMistake},
    {Code::unknown_tokens, "unknown-tokens", kMistake},
    {Code::wrapper_bypassed, "wrapper-bypassed", kStopped},
    {Code::unmatched_weights, "unmatched-weights", kMistake},
    {Code::rare_class, "rare-class", kMistake},
    {Code::tracking_failed, "tracking-failed", kMistake},
});

static_assert(std::ranges::all_of(kCodes,
                                  [](const CodeEntry& entry) {
                                    return &entry - kCodes.data() == static_cast<ptrdiff_t>(entry.code);
                                  }),
              "each code needs an entry, in the order of their numbers");

constexpr auto kSeverities = std::to_array<std::string_view>({"note", "warning", "error"});

const CodeEntry& entry_of(Code code) {
  const auto* entry = std::ranges::find(kCodes, code, &CodeEntry::code);
  return entry == kCodes.end() ? kCodes[static_cast<size_t>(Code::internal_error)] : *entry;
}

bool is_error(const Diagnostic& diagnostic) { return diagnostic.severity == Severity::error; }

template <class T>
Json null_if_unset(const T& value) {
  return value == T{} ? Json() : Json(value);
}

template <class T>
void read_if_set(const Json& json, const char* key, T& value) {
  if (!json.at(key).is_null()) json.at(key).get_to(value);
}

}  // namespace

std::string_view name_of(Severity severity) { return kSeverities.at(static_cast<size_t>(severity)); }
std::string_view name_of(Code code) { return entry_of(code).name; }

std::vector<Code> all_codes() {
  std::vector<Code> codes;
  for (const CodeEntry& entry : kCodes) codes.push_back(entry.code);
  return codes;
}

Diagnostic::Diagnostic(Code code, std::string message, Severity severity)
    : severity(severity), code(code), message(std::move(message)) {}

Diagnostic& Diagnostic::in(std::string file, int line) {
  span = {};
  span.file = std::move(file);
  span.line = line;
  return *this;
}

Diagnostic& Diagnostic::with_note(std::string text) {
  notes.push_back(std::move(text));
  return *this;
}

Diagnostic& Diagnostic::with_help(std::string text) {
  help = std::move(text);
  return *this;
}

void to_json(Json& json, const Diagnostic& diagnostic) {
  json = {{"severity", name_of(diagnostic.severity)},
          {"code", name_of(diagnostic.code)},
          {"message", diagnostic.message},
          {"config_path", null_if_unset(diagnostic.config_path)},
          {"file", null_if_unset(diagnostic.span.file)},
          {"line", null_if_unset(diagnostic.span.line)},
          {"column", null_if_unset(diagnostic.span.column)},
          {"length", null_if_unset(diagnostic.span.length)},
          {"excerpt", null_if_unset(diagnostic.span.excerpt)},
          {"label", null_if_unset(diagnostic.label)},
          {"parameters", diagnostic.parameters},
          {"ranks", diagnostic.ranks},
          {"notes", diagnostic.notes},
          {"help", null_if_unset(diagnostic.help)}};
}

void from_json(const Json& json, Diagnostic& diagnostic) {
  const auto* severity = std::ranges::find(kSeverities, json.at("severity").get<std::string>());
  const auto* code = std::ranges::find(kCodes, json.at("code").get<std::string>(), &CodeEntry::name);
  if (severity != kSeverities.end()) diagnostic.severity = static_cast<Severity>(severity - kSeverities.begin());
  if (code != kCodes.end()) diagnostic.code = code->code;
  read_if_set(json, "message", diagnostic.message);
  read_if_set(json, "config_path", diagnostic.config_path);
  read_if_set(json, "file", diagnostic.span.file);
  read_if_set(json, "line", diagnostic.span.line);
  read_if_set(json, "column", diagnostic.span.column);
  read_if_set(json, "length", diagnostic.span.length);
  read_if_set(json, "excerpt", diagnostic.span.excerpt);
  read_if_set(json, "label", diagnostic.label);
  read_if_set(json, "parameters", diagnostic.parameters);
  read_if_set(json, "ranks", diagnostic.ranks);
  read_if_set(json, "notes", diagnostic.notes);
  read_if_set(json, "help", diagnostic.help);
}

bool has_errors(const std::vector<Diagnostic>& diagnostics) { return std::ranges::any_of(diagnostics, is_error); }

Error::Error(Diagnostic diagnostic) : diagnostics_{std::move(diagnostic)} {}
Error::Error(std::vector<Diagnostic> diagnostics) : diagnostics_(std::move(diagnostics)) {}
Error::Error(Code code, std::string message) : Error(Diagnostic(code, std::move(message))) {}

const char* Error::what() const noexcept { return diagnostics_.front().message.c_str(); }

int Error::exit_status() const {
  const auto first = std::ranges::find_if(diagnostics_, is_error);
  return first == diagnostics_.end() ? kBug : entry_of(first->code).exit_status;
}

}  // namespace trainer
