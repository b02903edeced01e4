#include "trainer/launch/rank.h"

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "trainer/diagnosis/exceptions.h"
#include "trainer/io/optional_output.h"
#include "trainer/launch/communication.h"
#include "trainer/launch/memory.h"
#include "trainer/launch/signals.h"

namespace trainer {
namespace {

class ChannelReporter final : public Reporter {
 public:
  ChannelReporter(const Channel& channel, bool primary) : channel_(channel), primary_(primary) {}

  void say(const std::string& line) override {
    if (primary_) channel_.send({Topic::line, line});
  }
  void diagnose(const Diagnostic& diagnostic) override { channel_.send({Topic::diagnostic, diagnostic}); }
  void progress(const Progress& progress) override { channel_.send({Topic::progress, progress}); }

 private:
  const Channel& channel_;
  bool primary_;
};

void redirect_output(const Path& log) {
  const Descriptor file = open_for_append(log);
  dup2(file.get(), STDOUT_FILENO);
  dup2(file.get(), STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // So that a rank's last lines are there when it dies.
}

/// Divides the cores among the machine's ranks, to avoid oversubscription.
void limit_rank_threads(const Placement& placement) {
  if (environment_variable("OMP_NUM_THREADS")) return;
  cpu_set_t allowed;
  int cores = at::get_num_threads() / placement.nodes_on_machine;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = std::min(cores, CPU_COUNT(&allowed));
  at::set_num_threads(std::max(1, cores / static_cast<int>(placement.devices.size())));
}

/// For an exception that is not an `Error`.
Diagnostic diagnose_unexpected(const std::exception& error, bool was_communicating) {
  if (is_nccl_error(error.what())) return diagnose_communication(error.what());
  if (is_device_failure(error)) return diagnose_device_failure(error);
  if (is_out_of_memory(error)) {
    return Diagnostic(Code::out_of_memory, "there is not enough memory").with_note(first_line_of_cause(error));
  }
  if (was_communicating) return diagnose_communication(error.what());
  return {Code::internal_error, first_line_of_cause(error)};
}

}  // namespace

void run_rank(const Placement& placement, const Job& job, Rendezvous rendezvous, size_t index, const Channel& channel,
              const RankMain& main) {
  rendezvous.rank += static_cast<int>(index);
  rendezvous.gloo_only = placement.gloo_only;
  const torch::Device device = placement.devices[index];
  ChannelReporter reporter(channel, rendezvous.rank == 0);
  std::optional<Group> group;  // Outside the `try`, so that its connections stay open after a failure.
  bool connecting = false;
  const auto is_communicating = [&] { return group ? group->is_in_collective() : connecting; };
  const auto send_heartbeat = [&](const Heartbeat& heartbeat) { channel.send({Topic::heartbeat, heartbeat}); };
  Message outcome{Topic::success, {}};
  try {
    if (!job.log_folder.empty()) {
      OptionalOutput().write(reporter, [&] { redirect_output(job.log_of(rendezvous.rank)); });
    }
    limit_rank_threads(placement);
    tune_memory();
    // As under torchrun.
    setenv("RANK", std::to_string(rendezvous.rank).c_str(), 1);
    setenv("WORLD_SIZE", std::to_string(rendezvous.size).c_str(), 1);
    const c10::DeviceGuard current_device(device);
    if (job.checks_connections && rendezvous.size > 1) {
      send_heartbeat({"the connection check", /*collectives=*/1});
      check_connections(rendezvous);
    }
    connecting = rendezvous.size > 1;
    group.emplace(rendezvous, device, send_heartbeat,
                  [&](const Json& result) { channel.send({Topic::result, result}); });
    main(*group, reporter);
  } catch (const Interrupted& interruption) {
    outcome = {Topic::interruption, interruption.signal};
  } catch (const Error& error) {
    outcome = {Topic::failure, error.diagnostics()};
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    outcome = {Topic::failure, std::vector{diagnose_unexpected(error, is_communicating())}};
  }
  std::fflush(nullptr);
  if (outcome.topic == Topic::failure && is_communicating()) channel.send({Topic::lost_peer});
  channel.send(outcome);
  while (true) pause();
}

}  // namespace trainer
