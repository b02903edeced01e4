#include <chrono>
#include <csignal>
#include <thread>

#include "tests/support/runs.h"
#include "trainer/io/text_file.h"
#include "trainer/launch/sockets.h"
#include "trainer/text/tokenizer.h"

namespace trainer::test {
namespace {

/// The model sleeps in each step, so the run still has two seconds to go when `RunningJob::start` returns.
constexpr const char* kSlowSteps = "'trainer.num_epochs': 6, 'model.oddity': 'slow_rank',";
constexpr const char* kEndless = "'trainer.num_epochs': 100000,";

/// A run of `odd.jsonnet` on two ranks that has finished an epoch.
struct RunningJob : Workspace {
  std::optional<Process> job;
  std::vector<pid_t> ranks;
  std::chrono::steady_clock::time_point signalled;

  void start(const std::string& overrides) {
    job.emplace(command({"train", "odd.jsonnet", "-s", "run", "-o", "{" + on_ranks(2) + overrides + "}"}), path());
    wait_until([&] { return file_exists(path() / "run/metrics_epoch_1.json"); });
    ranks = job.value().children();
    REQUIRE(ranks.size() == 2);
  }

  void send(pid_t target, int signal) {
    signalled = std::chrono::steady_clock::now();
    REQUIRE(kill(target, signal) == 0);
  }

  Run finish(int status, double seconds) {
    Run result{job.value().wait(), path() / "run"};
    INFO(result.err);
    CHECK(result.status == status);
    CHECK(std::chrono::duration<double>(std::chrono::steady_clock::now() - signalled).count() < seconds);
    CHECK(std::ranges::none_of(ranks, is_running));
    return result;
  }

  void check_stopped_rank_is_named(size_t rank) {
    start(std::string(kEndless) + "'distributed.timeout': 4");
    send(ranks[rank], SIGSTOP);
    const Run result = finish(3, 4 + 10);
    REQUIRE(codes_of(result.diagnostics()) == Strings{"rank-stalled"});
    CHECK(result.diagnostics()[0].ranks == std::vector{static_cast<int>(rank)});
    CHECK_THAT(result.err, ContainsSubstring("last heartbeat") && ContainsSubstring(", stopped") &&
                               ContainsSubstring("the stack of rank"));
    CHECK(occurrences(result.err, " s ago") == 2);
  }

  void check_stop_and_resume(int signal, bool to_a_rank) {
    const std::string overrides = std::string(kSlowSteps) + "'trainer.checkpointer.save_completed_epochs': false";
    start(overrides);
    send(to_a_rank ? ranks[1] : job.value().pid(), signal);
    const Run stopped = finish(128 + signal, 10);
    CHECK_THAT(stopped.err, ContainsSubstring("Stopped after step") && !ContainsSubstring("error["));
    const Run resumed = recover("odd", stopped.folder, on_ranks(2) + overrides);
    CHECK_THAT(resumed.err, ContainsSubstring("Resuming after step"));
    check_identical_result(train("odd", on_ranks(2) + overrides), resumed);
  }

  void check_restart_after(int signal) {
    const std::string overrides = std::string(kSlowSteps) + "'distributed.max_restarts': 1, 'distributed.timeout': 4";
    start(overrides);
    send(ranks[1], signal);
    const Run result = finish(0, 120);
    CHECK_THAT(result.err, ContainsSubstring(signal == SIGKILL ? "warning[rank-died]" : "warning[rank-stalled]") &&
                               ContainsSubstring("Resuming after step"));
    check_identical_result(train("odd", on_ranks(2) + overrides), result);
  }
};

void check_hang_is_named(Workspace& workspace, const std::string& oddity, size_t line, int rank) {
  workspace.add_rare_word(line);
  const Run result =
      workspace.train("odd", on_ranks(2) + "'distributed.timeout': 4, 'model.oddity': '" + oddity + "'", 3);
  INFO(result.err);
  REQUIRE(codes_of(result.diagnostics()) == Strings{"rank-stalled"});
  CHECK(result.diagnostics()[0].ranks == std::vector{rank});
  CHECK_THAT(result.err,
             ContainsSubstring("pause") &&
                 ContainsSubstring(oddity == "hang" ? "the forward pass of step" : "the backward pass of step"));
}

}  // namespace

TEST_CASE_METHOD(RunningJob, "a killed rank is named within 5 s") {
  const size_t rank = GENERATE(0, 1);
  start(std::string(kEndless) + "'model.oddity': 'buffer'");
  send(ranks[rank], SIGKILL);
  const Run result = finish(3, 5);
  REQUIRE(codes_of(result.diagnostics()) == Strings{"stateful-forward", "rank-died"});
  CHECK(result.diagnostics()[1].ranks == std::vector{static_cast<int>(rank)});
  CHECK(occurrences(result.err, "error[") == 1);
  CHECK_THAT(result.err, ContainsSubstring("was ended by signal 9") && ContainsSubstring(host_name()) &&
                             ContainsSubstring("step ") && ContainsSubstring("tokens seen: ") &&
                             !ContainsSubstring("memory"));
}

TEST_CASE_METHOD(RunningJob, "a stopped rank is named within the timeout and 10 s") { check_stopped_rank_is_named(1); }

TEST_CASE_METHOD(RunningJob, "a stopped rank 0 is named within the timeout and 10 s", "[slow]") {
  check_stopped_rank_is_named(0);
}

TEST_CASE_METHOD(RunningJob, "no rank outlives a killed supervisor") {
  start(kEndless);
  send(job.value().pid(), SIGKILL);
  CHECK(job.value().wait().status == 128 + SIGKILL);
  wait_until([&] { return std::ranges::none_of(ranks, is_running); });
}

TEST_CASE_METHOD(RunningJob, "SIGTERM finishes the step and saves, and the run resumes to the same result") {
  check_stop_and_resume(SIGTERM, false);
}

TEST_CASE_METHOD(RunningJob, "SIGINT, or SIGTERM to one rank, also saves a run that resumes to the same result",
                 "[slow]") {
  const auto [signal, to_a_rank] = GENERATE(table<int, bool>({{SIGINT, false}, {SIGTERM, true}}));
  check_stop_and_resume(signal, to_a_rank);
}

TEST_CASE_METHOD(RunningJob, "a second signal does not wait for the step") {
  start(kEndless);
  send(ranks[1], SIGSTOP);
  send(job.value().pid(), SIGINT);
  std::this_thread::sleep_for(std::chrono::seconds(1));
  CHECK(is_running(job.value().pid()));
  send(job.value().pid(), SIGINT);
  finish(128 + SIGINT, 3);
}

TEST_CASE_METHOD(RunningJob, "the ranks restart from the last checkpoint after one is killed") {
  check_restart_after(SIGKILL);
}

TEST_CASE_METHOD(RunningJob, "the ranks restart from the last checkpoint after one stalls", "[slow]") {
  check_restart_after(SIGSTOP);
}

TEST_CASE_METHOD(Workspace, "a failure that would only recur is not retried") {
  add_rare_word(11);
  const std::string restarts = on_ranks(2) + "'distributed.max_restarts': 5,";
  CHECK(codes_of(train("odd", restarts + "'model.oddity': 'nan'", 3).diagnostics()) == Strings{"non-finite"});
  const Run crashed = train("odd", restarts + "'model.oddity': 'segfault'", 3);
  CHECK(codes_of(crashed.diagnostics()) == Strings{"rank-died", "rank-died"});
  CHECK_THAT(crashed.err, ContainsSubstring("signal 11") && ContainsSubstring("its stack:") &&
                              ContainsSubstring("OddModel::forward") &&
                              ContainsSubstring("as a consequence, rank 0 lost the connection"));
}

TEST_CASE_METHOD(Workspace, "a rank that hangs in the backward pass is named, with its stack") {
  check_hang_is_named(*this, "hang_in_backward", 11, 1);
}

TEST_CASE_METHOD(Workspace, "either rank is named, with its stack, if it hangs in the forward pass", "[slow]") {
  const auto [line, rank] = GENERATE(table<size_t, int>({{5, 0}, {11, 1}}));
  check_hang_is_named(*this, "hang", line, rank);
}

TEST_CASE_METHOD(Workspace, "slow but healthy work is not a stall, and a consistently slower rank gets one note") {
  const std::string common = on_ranks(2) + "'distributed.timeout': 3,";
  // Each rank scores seven batches of 0.6 s.
  CHECK(train("odd", common + "'model.oddity': 'slow_validation', 'data_loader.batch_size': 1, 'trainer.num_epochs': 1")
            .diagnostics()
            .empty());
  const Run lagging = train("odd", common + "'model.oddity': 'slow_rank', 'trainer.num_epochs': 5");
  REQUIRE(codes_of(lagging.diagnostics()) == Strings{"slow-rank"});
  CHECK(lagging.diagnostics()[0].ranks == std::vector{1});
}

TEST_CASE_METHOD(RunningJob, "a job on one machine listens on loopback alone") {
  start(kEndless);
  Strings sockets;
  ranks.push_back(job.value().pid());
  for (const pid_t pid : ranks) {
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(Path("/proc") / std::to_string(pid) / "fd")) {
      sockets.push_back(std::filesystem::read_symlink(entry, gone));
    }
  }
  int listening = 0;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    if (!file_exists(table)) continue;
    TextFile::read(table).for_each_line([&](std::string_view line, int) {
      // Cell 1 is the local address, 3 the state (0A is LISTEN), and 9 the inode.
      const Strings cells = split_at_spaces(line);
      if (cells.at(3) != "0A" || std::ranges::count(sockets, "socket:[" + cells.at(9) + "]") == 0) return;
      ++listening;
      CHECK(cells.at(1).starts_with("0100007F:"));
    });
  }
  CHECK(listening >= 3);
}

}  // namespace trainer::test
