#include <csignal>

#include "tests/support/gpus.h"
#include "tests/support/runs.h"
#include "trainer/launch/sockets.h"

namespace trainer::test {
namespace {

Strings statuses_in(const Json& report) {
  Strings statuses;
  for (const Json& check : report.at("checks")) statuses.push_back(check.at("status"));
  return statuses;
}

struct DoctorFixture : Scratch {
  uint16_t port = Listener(true, 0).port;

  [[nodiscard]] Outcome doctor_with(Strings flags) const {
    flags.insert(flags.begin(), "doctor");
    return run_trainer(flags, path());
  }

  /// A process as `torchrun` starts one.
  [[nodiscard]] Process launched(int rank, int size, const std::string& timeout) const {
    const ScopedVariable own("RANK", std::to_string(rank));
    const ScopedVariable all("WORLD_SIZE", std::to_string(size));
    const ScopedVariable address("MASTER_ADDR", "127.0.0.1");
    const ScopedVariable master_port("MASTER_PORT", std::to_string(port));
    return {Workspace::command({"doctor", "--cuda-devices=-1", "--json", "--timeout", timeout}), path()};
  }
};

struct DoctorWithGpus : WithGpus, DoctorFixture {};  // NOLINT(misc-multiple-inheritance)

}  // namespace

TEST_CASE_METHOD(DoctorFixture, "`doctor` passes on two CPU ranks, which are its default without a GPU") {
  const Outcome plain = doctor_with({"--cuda-devices=-1,-1"});
  INFO(plain.err);
  CHECK(plain.status == 0);
  CHECK_THAT(plain.out, ContainsSubstring("GPUs      none") && ContainsSubstring("passed    all-reduce: 16 MiB in") &&
                            ContainsSubstring("All checks passed."));

  const Json report = parse_json(doctor_with({"--json"}).out);
  CHECK(report.at("passed") == true);
  CHECK(report.at("machines").size() == 1);
  CHECK(statuses_in(report) == Strings(5, "passed"));
  CHECK(report["checks"][0].at("ranks") == 2);
  CHECK(report["checks"][3].at("bus_bandwidth_GB_per_s") > 0);
}

TEST_CASE_METHOD(DoctorFixture, "`doctor` tests all processes of a launcher, and only the first reports") {
  Process first = launched(0, 3, "30");
  Process second = launched(1, 3, "30");
  Process third = launched(2, 3, "30");
  const Json report = parse_json(first.wait().out);
  CHECK(report.at("passed") == true);
  CHECK(report["checks"][0].at("ranks") == 3);
  for (Process* other : {&second, &third}) {
    const Outcome outcome = other->wait();
    CHECK(outcome.status == 0);
    CHECK(outcome.out.empty());
  }
}

TEST_CASE_METHOD(DoctorFixture, "`doctor` names a rank that never arrives") {
  const Process third = launched(2, 3, "60");
  const Outcome outcome = launched(0, 3, "8").wait();
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, ContainsSubstring("rank 1 cannot be reached"));
  const Json report = parse_json(outcome.out);
  CHECK(report.at("passed") == false);
  CHECK(report["diagnostics"][0].at("ranks") == Json::array({1}));
  CHECK(statuses_in(report) == Strings{"failed", "not run", "not run", "not run", "not run"});
}

TEST_CASE_METHOD(DoctorFixture, "`doctor` names a rank that hangs") {
  Process doctor(Workspace::command({"doctor", "--cuda-devices=-1,-1,-1", "--timeout", "4"}), path());
  std::vector<pid_t> ranks;
  wait_until([&] { return (ranks = doctor.children()).size() == 3; });
  REQUIRE(kill(ranks.back(), SIGSTOP) == 0);
  const Outcome outcome = doctor.wait();
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.err, ContainsSubstring("rank 2 made no progress for 4 s"));
  CHECK_THAT(outcome.out, ContainsSubstring("failed    "));
}

TEST_CASE_METHOD(DoctorFixture, "`doctor` lists the GPUs, and says why it cannot use them") {
  const FakeDriver old(/*major=*/7, /*version=*/11080);
  const Outcome outcome = doctor_with({});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.out, ContainsSubstring("for CUDA up to 11.8") &&
                              ContainsSubstring("GPU 0     Fake GPU, compute capability 7.5, 16384 MiB"));
  CHECK_THAT(outcome.err, ContainsSubstring("the driver is too old") || ContainsSubstring("libtorch has no CUDA"));

  const FakeDriver broken(/*major=*/8, /*version=*/13000, /*init_status=*/803);
  const Outcome failed = doctor_with({});
  CHECK(failed.status == 2);
  CHECK_THAT(failed.out, ContainsSubstring("it fails: driver and library differ (error 803)"));
}

TEST_CASE_METHOD(DoctorWithGpus, "`doctor` passes on this machine's GPUs", "[gpu]") {
  const Outcome outcome = doctor_with({"--json"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(parse_json(outcome.out)["checks"][0].at("detail").get<std::string>(), ContainsSubstring("on GPUs"));
}

}  // namespace trainer::test
