#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/launch/placement.h"
#include "trainer/launch/sockets.h"

namespace trainer::test {
namespace {

Strings via_env(Strings prefix, const Strings& rest) {
  prefix.insert(prefix.begin(), "/usr/bin/env");
  prefix.insert(prefix.end(), rest.begin(), rest.end());
  return prefix;
}

/// Two network namespaces that a veth pair joins, with the addresses 10.77.0.1 and 10.77.0.2.
class TwoMachines {
 public:
  TwoMachines() {
    if (geteuid() != 0) SKIP("network namespaces need root");
    if (!shell("ip netns add $0-0 && ip netns add $0-1 && "
               "ip link add wire netns $0-0 type veth peer name wire netns $0-1 && "
               "for n in 0 1; do ip -n $0-$n address add 10.77.0.$((n + 1))/24 dev wire && "
               "ip -n $0-$n link set wire up && ip -n $0-$n link set lo up || exit 1; done")) {
      remove();
      SKIP("network namespaces cannot be made here");
    }
  }
  TwoMachines(const TwoMachines&) = delete;
  TwoMachines& operator=(const TwoMachines&) = delete;
  ~TwoMachines() { remove(); }

  [[nodiscard]] Strings on(int node) const { return {"ip", "netns", "exec", fmt::format("{}-{}", name_, node)}; }
  void cut() const { REQUIRE(shell("ip -n $0-1 link set wire down")); }

 private:
  [[nodiscard]] bool shell(const std::string& script) const {
    return Process({"/bin/sh", "-c", script, name_}, "/").wait().status == 0;
  }
  void remove() const { std::ignore = shell("ip netns delete $0-0; ip netns delete $0-1"); }

  std::string name_ = fmt::format("trainer-test-{}", getpid());
};

struct Cluster : Workspace {
  uint16_t port = Listener(true, 0).port;

  /// Each node has a folder of its own, as without a shared file system.
  [[nodiscard]] Process node(int rank, const std::string& overrides, const Strings& machine = {},
                             const std::string& flag = "--recover") const {
    const std::string nodes = fmt::format("'distributed.num_nodes': 2, 'distributed.primary_port': {}, {}", port,
                                          machine.empty() ? "" : "'distributed.primary_address': '10.77.0.1',");
    return {via_env(machine, command({"train", "bert.jsonnet", "-s", fmt::format("node{}", rank), "--node-rank",
                                      std::to_string(rank), flag, "-o", "{" + on_ranks(2) + nodes + "}", "-o",
                                      "{" + overrides + "}"})),
            path()};
  }

  [[nodiscard]] Run outcome_of(Process& process, int status) const {
    Run result{process.wait(), path() / "node0"};
    INFO(result.err);
    REQUIRE(result.status == status);
    return result;
  }

  void wait_for_an_epoch() const {
    wait_until([&] { return file_exists(path() / "node0/metrics_epoch_1.json"); });
  }
};

}  // namespace

TEST_CASE_METHOD(Cluster, "two nodes of two ranks, on two networks, equal one process") {
  const TwoMachines machines;
  Process second = node(1, "", machines.on(1));
  Process first = node(0, "", machines.on(0));
  const Run result = outcome_of(first, 0);
  CHECK(outcome_of(second, 0).out.empty());
  CHECK_THAT(result.err, ContainsSubstring("4 CPU ranks"));
  CHECK_FALSE(file_exists(path() / "node1/model.tar.gz"));
  check_same_result(train("bert", "'trainer.num_gradient_accumulation_steps': 4"), result);
}

TEST_CASE_METHOD(Cluster, "a cut link names the lost node on both sides") {
  const TwoMachines machines;
  const std::string endless = "'trainer.num_epochs': 100000, 'distributed.timeout': 8";
  Process first = node(0, endless, machines.on(0));
  Process second = node(1, endless, machines.on(1));
  wait_for_an_epoch();
  const std::vector<pid_t> far_ranks = second.children();
  machines.cut();
  const Run result = outcome_of(first, 3);
  CHECK_THAT(result.err, ContainsSubstring("error[node-lost]: node 1 (") && ContainsSubstring("ranks 2-3"));
  CHECK(result.diagnostics().back().ranks == std::vector{2, 3});
  CHECK_THAT(outcome_of(second, 3).err, ContainsSubstring("error[node-lost]: node 0"));
  CHECK(std::ranges::none_of(far_ranks, is_running));
}

TEST_CASE_METHOD(Cluster, "nodes restart, stop and recover together, with checkpoints on the first alone") {
  const std::string epochs = "'trainer.num_epochs': 30, 'distributed.max_restarts': 1";
  {
    Process first = node(0, epochs);
    Process second = node(1, epochs);
    wait_for_an_epoch();
    kill(second.children().at(1), SIGKILL);
    wait_until([&] { return file_exists(path() / "node0/metrics_epoch_8.json"); });
    kill(second.pid(), SIGTERM);
    CHECK_THAT(outcome_of(first, 128 + SIGTERM).err,
               ContainsSubstring("warning[rank-died]: rank 3") && ContainsSubstring("Stopped after step"));
    std::ignore = outcome_of(second, 128 + SIGTERM);
  }
  Process first = node(0, epochs);
  Process second = node(1, epochs);
  const Run result = outcome_of(first, 0);
  std::ignore = outcome_of(second, 0);
  check_identical_result(train("bert", on_ranks(4) + "'trainer.num_epochs': 30"), result);
}

TEST_CASE_METHOD(Cluster, "a node that never arrives, or has other data or options, is named") {
  const std::string brief = "'distributed.timeout': 1";
  Process first_alone = node(0, brief);
  CHECK_THAT(outcome_of(first_alone, 3).err,
             ContainsSubstring("error[node-missing]: node 1 did not arrive within 1 s"));
  Process second_alone = node(1, brief);
  CHECK_THAT(outcome_of(second_alone, 3).err, ContainsSubstring("error[node-missing]: node 0 did not answer"));
  Process third = node(2, "");
  CHECK_THAT(outcome_of(third, 2).err, ContainsSubstring("error[invalid-launch]"));

  const auto [change, status, message] = GENERATE(table<std::string, int, std::string>({
      {"train_data_path: 'absent.jsonl'", 2, "this comes from node 1"},
      {"'trainer.optimizer.lr': 0.2", 3, "error[ranks-disagree]"},
  }));
  Process first = node(0, "");
  Process second = node(1, change);
  CHECK_THAT(outcome_of(first, status).err, ContainsSubstring(message));
  CHECK_THAT(outcome_of(second, status).err, ContainsSubstring(message));
}

TEST_CASE_METHOD(Cluster, "the real torchrun gives the same result as the built-in launcher", "[live]") {
  if (std::string_view(kReferencePython).empty()) SKIP("the build has no Python with PyTorch");
  const std::string config = GENERATE(on_ranks(2), "");
  const Strings torchrun = {kReferencePython,
                            "-I",
                            "-m",
                            "torch.distributed.run",
                            "--no-python",
                            "--nproc-per-node=2",
                            "--master-addr=127.0.0.1",
                            fmt::format("--master-port={}", port)};
  Process job(via_env(torchrun, command({"train", "bert.jsonnet", "-s", "node0", "-o", "{" + config + "}"})), path());
  const Run result = outcome_of(job, 0);
  CHECK(occurrences(result.err, "2 CPU ranks") == 1);
  CHECK(parse_json(result.out) == result.metrics());
  check_identical_result(train("bert", on_ranks(2)), result);
}

TEST_CASE_METHOD(Cluster, "the variables of torchrun give the same result as the built-in launcher") {
  std::list<Process> workers;
  for (const int rank : {0, 1}) {
    const Strings variables = {
        "MASTER_ADDR=127.0.0.1", fmt::format("MASTER_PORT={}", port), "WORLD_SIZE=2",
        "LOCAL_WORLD_SIZE=2",    fmt::format("RANK={}", rank),        fmt::format("LOCAL_RANK={}", rank)};
    workers.emplace_back(via_env(variables, command({"train", "bert.jsonnet", "-s", "node0"})), path());
  }
  CHECK(outcome_of(workers.back(), 0).out.empty());
  const Run result = outcome_of(workers.front(), 0);
  CHECK_THAT(result.err, ContainsSubstring("2 CPU ranks"));
  check_identical_result(train("bert", on_ranks(2)), result);
}

TEST_CASE_METHOD(Cluster, "the variables of srun make a job, with a task for each rank or for each machine") {
  const auto [machines, ranks] = GENERATE(table<int, int>({{1, 2}, {2, 4}}));
  std::list<Process> tasks;
  for (const int task : {0, 1}) {
    const Strings variables = {"SLURM_JOB_ID=" + std::to_string(getpid()),
                               "SLURM_STEP_ID=0",
                               "SLURM_STEP_NUM_TASKS=2",
                               "SLURM_STEP_NODELIST=127.0.0.[1-2]",
                               fmt::format("SLURM_STEP_NUM_NODES={}", machines),
                               fmt::format("SLURM_PROCID={}", task),
                               fmt::format("SLURM_LOCALID={}", machines == 1 ? task : 0)};
    tasks.emplace_back(
        via_env(variables, command({"train", "bert.jsonnet", "-s", "node0", "-o", "{" + on_ranks(2) + "}"})), path());
  }
  CHECK(outcome_of(tasks.back(), 0).err.empty());
  check_identical_result(train("bert", on_ranks(ranks)), outcome_of(tasks.front(), 0));
}

TEST_CASE("a Slurm batch script does not count as `srun`, and a host list gives its first host") {
  const ScopedVariable tasks("SLURM_NTASKS", "4");
  const ScopedVariable task("SLURM_PROCID", "0");
  CHECK(place_one_rank(-1, {}, std::nullopt).is_alone());
  CHECK(first_slurm_host("gpu[03-05,9],login") == "gpu03");
  CHECK(first_slurm_host("a,b") == "a");
  CHECK(first_slurm_host("r[1,2]n[07-08]") == "r1n07");
}

TEST_CASE("the largest Slurm job id gives a port below the ephemeral range") {
  const ScopedVariable job("SLURM_JOB_ID", "9223372036854775807");
  const ScopedVariable step("SLURM_STEP_ID", "0");
  const ScopedVariable tasks("SLURM_NTASKS", "2");
  const ScopedVariable task("SLURM_PROCID", "0");
  CHECK(place_one_rank(-1, {}, std::nullopt).port == 20000 + (5807 * 31 % 10000));
}

TEST_CASE_METHOD(Workspace, "evaluate and predict give the same output on several ranks, in order") {
  const std::string archive = train("bert").archive();
  for (const char* action : {"evaluate", "predict"}) {
    const ScopedVariable threads("OMP_NUM_THREADS", "1");
    const Outcome alone = run({action, archive, "train.jsonl", "--batch-size", "4"});
    const Outcome shared = run({action, archive, "train.jsonl", "--batch-size", "4", "--cuda-devices=-1,-1,-1"});
    INFO(shared.err);
    REQUIRE(shared.status == 0);
    CHECK_FALSE(alone.out.empty());
    CHECK(shared.out == alone.out);
  }
}

}  // namespace trainer::test
