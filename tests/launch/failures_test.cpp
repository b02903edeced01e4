#include "tests/support/runs.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "when one rank fails, all stop, and its error is printed once") {
  add_rare_word(11);
  const auto [oddity, code, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"throw", "forward-failed", "a rare word"},
      {"nan", "non-finite", "lines 11-12 of `train.jsonl`"},
      {"in_place", "modified-in-place", "gradient of `exp`, after `extra.linear`"},
      {"backward", "backward-failed", "a rare gradient"},
      {"abort", "rank-died", "signal 6"},
  }));
  const Run result = train("odd", on_ranks(3) + "'model.oddity': '" + oddity + "'", 3);
  REQUIRE(codes_of(result.diagnostics()) == Strings{code});
  CHECK(result.diagnostics()[0].ranks == std::vector{2});
  CHECK(occurrences(result.err, "error[") == 1);
  CHECK_THAT(result.err, ContainsSubstring(cause) && ContainsSubstring("step 2"));
  CHECK_FALSE(file_exists(result.archive()));
}

}  // namespace trainer::test
