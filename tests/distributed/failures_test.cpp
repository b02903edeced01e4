#include <algorithm>
#include <csignal>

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

TEST_CASE_METHOD(Workspace, "no process outlives a job, whoever gets a signal") {
  enum Target : uint8_t { kSupervisor, kSecondRank };
  const auto [target, signal, status, said] = GENERATE(table<Target, int, int, std::string>({
      {kSupervisor, SIGTERM, 128 + SIGTERM, ""},
      {kSupervisor, SIGKILL, 128 + SIGKILL, ""},
      {kSecondRank, SIGKILL, 3, "error[rank-died]: rank 1 was ended by signal 9"},
      {kSecondRank, SIGSTOP, 3, "error[rank-stalled]: rank 1 made no progress for 3 s"},
  }));
  const std::string overrides = "{" + on_ranks(2) + "'trainer.num_epochs': 100000, 'distributed.timeout': 3}";
  Process job(command({"train", "odd.jsonnet", "-s", "run", "-o", overrides}), path());
  wait_until([&] { return file_exists(path() / "run/metrics.json"); });
  const std::vector<pid_t> ranks = job.children();
  REQUIRE(ranks.size() == 2);

  kill(target == kSupervisor ? job.pid() : ranks[1], signal);
  const Outcome outcome = job.wait();
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, ContainsSubstring(said));
  CHECK(occurrences(outcome.err, "error[") == (said.empty() ? 0 : 1));
  wait_until([&] { return std::ranges::none_of(ranks, is_running); });
}

}  // namespace trainer::test
