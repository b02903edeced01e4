#include "trainer/launch/communication.h"

#include "tests/support/runs.h"
#include "trainer/launch/devices.h"
#include "trainer/launch/store.h"

namespace trainer::test {

TEST_CASE("NCCL's errors get their usual fixes, and point to `doctor`") {
  const auto [cause, fix] = GENERATE(table<std::string, std::string>(
      {{"Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000", "a GPU of its own"},
       {"Error while creating shared memory segment /dev/shm/nccl-KrrUvB (size 9637888)", "--shm-size"},
       {"Cuda failure 101 'invalid device ordinal'", "--gpu-bind=none"},
       {"Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'", "update NVIDIA's driver"},
       {"Cuda failure 217 'peer access is not supported between these two devices'", "NCCL_P2P_DISABLE=1"},
       {"Call to ibv_reg_mr failed with error Cannot allocate memory", "ulimit -l"},
       {"socketStartConnect: Connect to 172.17.0.1<41231> failed : No route to host", "NCCL_SOCKET_IFNAME"},
       {"something new", "NCCL_DEBUG=INFO"}}));
  // The second line mentions a socket whatever the cause is.
  const Diagnostic diagnostic = diagnose_communication(
      "NCCL error in: NCCLUtils.cpp:94, unhandled system error (run with NCCL_DEBUG=INFO for details)\n"
      "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error. \n"
      "Last error:\n" +
      cause + "\nException raised from create at NCCLUtils.cpp:94\nframe #0: c10d::Socket");
  CHECK(diagnostic.code == Code::communication_failed);
  CHECK_THAT(diagnostic.help, ContainsSubstring(fix));
  CHECK(std::ranges::count(diagnostic.notes, cause) == 1);
  CHECK_THAT(diagnostic.notes.back(), ContainsSubstring("`trainer doctor`"));
}

TEST_CASE_METHOD(Workspace, "a rank that NCCL's watchdog aborts gets the fix for the error in its log") {
  add_rare_word(11);
  CHECK_THAT(
      train("odd", on_ranks(2) + "'model.oddity': 'watchdog'", 3).err,
      ContainsSubstring("rank-died") && ContainsSubstring("trainer doctor") && ContainsSubstring("NCCL_SOCKET_IFNAME"));
}

TEST_CASE_METHOD(Workspace, "a GPU that is already full gives `out-of-memory`") {
  add_rare_word(11);
  CHECK(codes_of(train("odd", "'model.oddity': 'full_card'", 3).diagnostics()) == Strings{"out-of-memory"});
}

TEST_CASE("the connection check names the rank that does not answer") {
  Listener listener(true, 0);
  const Rendezvous own{kLoopback, listener.port, kLoopback, /*rank=*/0, /*size=*/2};
  const auto store = host_store(std::move(listener));
  const std::string closed = "127.0.0.1:" + std::to_string(Listener(true, 0).port);
  store->set("connections/address/1", closed);
  const Diagnostic failure = error_from([&] { check_connections(own); });
  CHECK(failure.message == "rank 0 cannot reach rank 1 at " + closed + ": Connection refused");
  CHECK(failure.ranks == std::vector{1});
}

TEST_CASE("a driver that is absent, too old or broken is named") {
  const auto explained = [](const Driver& driver) {
    Diagnostic diagnostic;
    explain_driver(driver, 13000, diagnostic);
    return diagnostic.notes.empty() ? "" : diagnostic.notes.front() + "; " + diagnostic.help;
  };
  CHECK_THAT(explained({}), ContainsSubstring("not installed"));
  CHECK(explained({.is_installed = true, .cuda_version = 12040}) ==
        "the driver is too old: it supports CUDA 12.4, and this libtorch needs 13.0; update the driver, or build with "
        "`TRAINER_BACKEND=cuda12`");
  CHECK_THAT(explained({.is_installed = true, .cuda_version = 11080}), ContainsSubstring("525 or later"));
  CHECK_THAT(explained({.is_installed = true, .cuda_version = 13000, .failure = "no"}), ContainsSubstring("restart"));
  CHECK(explained({.is_installed = true, .cuda_version = 13010}).empty());
}

}  // namespace trainer::test
