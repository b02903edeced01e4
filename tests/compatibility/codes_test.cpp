#include <algorithm>
#include <array>
#include <set>

#include "tests/support/scratch.h"
#include "trainer/base/diagnostic.h"

namespace trainer::test {
namespace {

struct ReleasedCode {
  Code code;
  int number;             ///< Compiled into plugins.
  std::string_view name;  ///< Stored in `diagnostics.jsonl`, and matched by scripts.
};

/// A release appends its new codes. No line ever changes.
constexpr auto kReleasedCodes = std::to_array<ReleasedCode>({
    {Code::invalid_config, 0, "invalid-config"},
    {Code::invalid_override, 1, "invalid-override"},
    {Code::replaced_block, 2, "replaced-block"},
    {Code::unknown_key, 3, "unknown-key"},
    {Code::unknown_type, 4, "unknown-type"},
    {Code::wrong_type, 5, "wrong-type"},
    {Code::missing_key, 6, "missing-key"},
    {Code::out_of_range, 7, "out-of-range"},
    {Code::invalid_regex, 8, "invalid-regex"},
    {Code::conflicting_options, 9, "conflicting-options"},
    {Code::allennlp_difference, 10, "allennlp-difference"},
    {Code::ignored_key, 11, "ignored-key"},
    {Code::unsupported, 12, "unsupported"},
    {Code::size_mismatch, 13, "size-mismatch"},
    {Code::input_mismatch, 14, "input-mismatch"},
    {Code::unknown_metric, 15, "unknown-metric"},
    {Code::unknown_phase, 16, "unknown-phase"},
    {Code::unmatched_regex, 17, "unmatched-regex"},
    {Code::plateau_mode, 18, "plateau-mode"},
    {Code::unreadable_file, 19, "unreadable-file"},
    {Code::unwritable_file, 20, "unwritable-file"},
    {Code::invalid_data, 21, "invalid-data"},
    {Code::similar_labels, 22, "similar-labels"},
    {Code::unseen_label, 23, "unseen-label"},
    {Code::truncated_text, 24, "truncated-text"},
    {Code::skipped_rows, 25, "skipped-rows"},
    {Code::download_failed, 26, "download-failed"},
    {Code::invalid_pretrained, 27, "invalid-pretrained"},
    {Code::invalid_weights, 28, "invalid-weights"},
    {Code::missing_tensor, 29, "missing-tensor"},
    {Code::invalid_archive, 30, "invalid-archive"},
    {Code::partial_export, 31, "partial-export"},
    {Code::invalid_plugin, 32, "invalid-plugin"},
    {Code::contract_broken, 33, "contract-broken"},
    {Code::folder_in_use, 34, "folder-in-use"},
    {Code::invalid_checkpoint, 35, "invalid-checkpoint"},
    {Code::run_changed, 36, "run-changed"},
    {Code::invalid_launch, 37, "invalid-launch"},
    {Code::device_unavailable, 38, "device-unavailable"},
    {Code::unused_pretrained, 39, "unused-pretrained"},
    {Code::unused_parameters, 40, "unused-parameters"},
    {Code::disconnected_parameters, 41, "disconnected-parameters"},
    {Code::conditional_parameters, 42, "conditional-parameters"},
    {Code::thawed_parameters, 43, "thawed-parameters"},
    {Code::pruned_parameters, 44, "pruned-parameters"},
    {Code::non_finite, 45, "non-finite"},
    {Code::replicas_differ, 46, "replicas-differ"},
    {Code::ranks_disagree, 47, "ranks-disagree"},
    {Code::modified_in_place, 48, "modified-in-place"},
    {Code::out_of_memory, 49, "out-of-memory"},
    {Code::forward_failed, 50, "forward-failed"},
    {Code::backward_failed, 51, "backward-failed"},
    {Code::rank_died, 52, "rank-died"},
    {Code::rank_stalled, 53, "rank-stalled"},
    {Code::slow_rank, 54, "slow-rank"},
    {Code::node_missing, 55, "node-missing"},
    {Code::node_lost, 56, "node-lost"},
    {Code::internal_error, 57, "internal-error"},
});

}  // namespace

TEST_CASE("each released code keeps its number and its name") {
  const std::vector<Code> codes = all_codes();
  for (const ReleasedCode& released : kReleasedCodes) {
    CAPTURE(released.name);
    CHECK(static_cast<int>(released.code) == released.number);
    CHECK(std::string(name_of(released.code)) == std::string(released.name));
    CHECK(std::ranges::count(codes, released.code) == 1);
  }
}

TEST_CASE("no two codes share a number or a name") {
  const std::vector<Code> codes = all_codes();
  std::set<std::string_view> names;
  for (const Code code : codes) names.insert(name_of(code));
  CHECK(std::set<Code>(codes.begin(), codes.end()).size() == codes.size());
  CHECK(names.size() == codes.size());
}

}  // namespace trainer::test
