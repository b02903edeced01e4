#include <csignal>

#include "tests/support/runs.h"
#include "trainer/launch/sockets.h"

namespace trainer::test {
namespace {

struct JobEnvironment : Workspace {
  /// Starts `odd.jsonnet` through `env` with these `arguments`. Standard error goes to `err`.
  [[nodiscard]] Process start(Strings arguments, const std::string& overrides) const {
    arguments.insert(arguments.begin(), "/usr/bin/env");
    std::ranges::copy(command({"train", "odd.jsonnet", "-s", "run", "-o", "{" + overrides + "}"}),
                      std::back_inserter(arguments));
    return {arguments, path(), write("err", "")};
  }

  [[nodiscard]] std::string standard_error() const { return text_of(path() / "err"); }

  void wait_for_epoch(int epoch) const {
    wait_until([&] { return file_exists(path() / "run" / ("metrics_epoch_" + std::to_string(epoch) + ".json")); });
  }
};

constexpr const char* kUnsavedEpochs =
    "'trainer.num_epochs': 8, 'model.oddity': 'slow_rank', 'trainer.checkpointer.save_completed_epochs': false";

}  // namespace

TEST_CASE_METHOD(JobEnvironment, "SIGHUP saves and stops, as SIGTERM does") {
  Process job = start({"--default-signal=HUP"}, "'trainer.num_epochs': 100000, 'trainer.optimizer.lr': 0.01");
  wait_for_epoch(1);
  kill(job.pid(), SIGHUP);
  CHECK(job.wait().status == 128 + SIGHUP);
  CHECK_THAT(standard_error(), ContainsSubstring("Stopped after step"));
}

TEST_CASE_METHOD(JobEnvironment, "under nohup SIGHUP does nothing, and SIGUSR1 saves a checkpoint and continues") {
  const std::string overrides = on_ranks(2) + kUnsavedEpochs;
  Process job = start({"nohup"}, overrides);
  wait_for_epoch(0);
  for (const pid_t rank : job.children()) kill(rank, SIGHUP);
  kill(job.pid(), SIGHUP);
  kill(job.pid(), SIGUSR1);
  const Run uninterrupted{job.wait(), path() / "run"};
  INFO(standard_error());
  REQUIRE(uninterrupted.status == 0);
  CHECK(uninterrupted.metrics()["epoch"] == 7);

  std::filesystem::copy(uninterrupted.folder, path() / "requeued", std::filesystem::copy_options::recursive);
  std::filesystem::remove(path() / "requeued/model.tar.gz");
  const Run requeued = recover("odd", path() / "requeued", overrides);
  CHECK_THAT(requeued.err, ContainsSubstring("Resuming after step"));
  check_identical_result(uninterrupted, requeued);
}

TEST_CASE_METHOD(JobEnvironment, "a report, a log or an event file that cannot be written gives one warning") {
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

TEST_CASE_METHOD(JobEnvironment, "the variables of an interactive Slurm shell do not make a job wait") {
  const Strings shell = GENERATE(Strings{"SLURM_STEP_ID=0", "SLURM_PTY_PORT=1234"}, Strings{"SLURM_STEP_ID=4294967290"},
                                 Strings{"SLURM_STEP_ID=-6"}, Strings{});
  Strings variables = {"SLURM_JOB_ID=7", "SLURM_NTASKS=4",  "SLURM_STEP_NUM_TASKS=4",      "SLURM_NNODES=1",
                       "SLURM_PROCID=0", "SLURM_LOCALID=0", "SLURM_JOB_NODELIST=localhost"};
  variables.insert(variables.end(), shell.begin(), shell.end());
  Process job = start(variables, "");
  wait_until([&] { return !is_running(job.pid()); });
  CHECK(job.wait().status == 0);
}

TEST_CASE_METHOD(JobEnvironment, "a wait for other processes is announced, with the variables that cause it") {
  const Strings variables = GENERATE(
      Strings{"WORLD_SIZE=2", "RANK=1", "LOCAL_RANK=1", "LOCAL_WORLD_SIZE=2"},
      Strings{"SLURM_NTASKS=2", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=localhost"});
  Strings all = {"MASTER_ADDR=127.0.0.1", "MASTER_PORT=" + std::to_string(Listener(true, 0).port)};
  all.insert(all.end(), variables.begin(), variables.end());
  const Process job = start(all, "");
  wait_until([&] { return standard_error().find("Waiting for") != std::string::npos; });
  CHECK_THAT(standard_error(), ContainsSubstring(variables.front()));
}

}  // namespace trainer::test
