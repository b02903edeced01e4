#include <csignal>

#include "tests/support/runs.h"
#include "trainer/launch/sockets.h"

namespace trainer::test {
namespace {

struct Surroundings : Workspace {
  /// Starts `odd.jsonnet` through `env`, whose arguments `before` has. Standard error goes to `err`.
  [[nodiscard]] Process start(Strings before, const std::string& overrides) const {
    before.insert(before.begin(), "/usr/bin/env");
    std::ranges::copy(command({"train", "odd.jsonnet", "-s", "run", "-o", "{" + overrides + "}"}),
                      std::back_inserter(before));
    return {before, path(), write("err", "")};
  }

  [[nodiscard]] std::string said() const { return text_of(path() / "err"); }

  void wait_for_epoch(int epoch) const {
    wait_until([&] { return file_exists(path() / "run" / ("metrics_epoch_" + std::to_string(epoch) + ".json")); });
  }
};

constexpr const char* kUnsavedEpochs =
    "'trainer.num_epochs': 8, 'model.oddity': 'slow_rank', 'trainer.checkpointer.save_completed_epochs': false";

}  // namespace

TEST_CASE_METHOD(Surroundings, "SIGHUP saves and stops, as SIGTERM does") {
  Process job = start({"--default-signal=HUP"}, "'trainer.num_epochs': 100000, 'trainer.optimizer.lr': 0.01");
  wait_for_epoch(1);
  kill(job.pid(), SIGHUP);
  CHECK(job.wait().status == 128 + SIGHUP);
  CHECK_THAT(said(), ContainsSubstring("Stopped after step"));
}

TEST_CASE_METHOD(Surroundings, "under nohup SIGHUP does nothing, and SIGUSR1 saves a checkpoint and goes on") {
  const std::string overrides = on_ranks(2) + kUnsavedEpochs;
  Process job = start({"nohup"}, overrides);
  wait_for_epoch(0);
  for (const pid_t rank : job.children()) kill(rank, SIGHUP);
  kill(job.pid(), SIGHUP);
  kill(job.pid(), SIGUSR1);
  const Run whole{job.wait(), path() / "run"};
  INFO(said());
  REQUIRE(whole.status == 0);
  CHECK(whole.metrics()["epoch"] == 7);

  std::filesystem::copy(whole.folder, path() / "requeued", std::filesystem::copy_options::recursive);
  std::filesystem::remove(path() / "requeued/model.tar.gz");
  const Run requeued = recover("odd", path() / "requeued", overrides);
  CHECK_THAT(requeued.err, ContainsSubstring("Resuming after step"));
  check_identical_result(whole, requeued);
}

TEST_CASE_METHOD(Surroundings, "a report, a log or an event file that cannot be written gives one warning") {
  const std::string events = "'trainer.callbacks': [{type: 'tensorboard', summary_interval: 1}],";
  const Run first = train("words", events + "'trainer.num_epochs': 1");
  for (const char* name : {"report.html", "out.log", "out_worker0.log", "diagnostics.jsonl"}) {
    std::filesystem::remove(first.folder / name);
    create_folder(first.folder / name);
  }
  std::filesystem::remove_all(first.folder / "log");
  write_file(first.folder / "log", "no folder");

  const Run second = recover("words", first.folder, events + "'trainer.num_epochs': 4");
  CHECK(second.metrics()["epoch"] == 3);
  INFO(second.err);
  CHECK(occurrences(second.err, "warning[unwritable-file]") == 5);
}

TEST_CASE_METHOD(Surroundings, "the variables of an interactive Slurm shell do not make a job wait") {
  const Strings shell = GENERATE(Strings{"SLURM_STEP_ID=0", "SLURM_PTY_PORT=1234"}, Strings{"SLURM_STEP_ID=4294967290"},
                                 Strings{"SLURM_STEP_ID=-6"}, Strings{});
  Strings variables = {"SLURM_JOB_ID=7", "SLURM_NTASKS=4",  "SLURM_STEP_NUM_TASKS=4",      "SLURM_NNODES=1",
                       "SLURM_PROCID=0", "SLURM_LOCALID=0", "SLURM_JOB_NODELIST=localhost"};
  variables.insert(variables.end(), shell.begin(), shell.end());
  Process job = start(variables, "");
  wait_until([&] { return !is_running(job.pid()); });
  CHECK(job.wait().status == 0);
}

TEST_CASE_METHOD(Surroundings, "a wait for other processes is announced, with the variables that cause it") {
  const Strings variables = GENERATE(
      Strings{"WORLD_SIZE=2", "RANK=1", "LOCAL_RANK=1", "LOCAL_WORLD_SIZE=2"},
      Strings{"SLURM_NTASKS=2", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=localhost"});
  Strings all = {"MASTER_ADDR=127.0.0.1", "MASTER_PORT=" + std::to_string(Listener(true, 0).port)};
  all.insert(all.end(), variables.begin(), variables.end());
  const Process job = start(all, "");
  wait_until([&] { return said().find("Waiting for") != std::string::npos; });
  CHECK_THAT(said(), ContainsSubstring(variables.front()));
}

}  // namespace trainer::test
