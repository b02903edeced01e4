#include "trainer/doctor/doctor.h"

#include <fmt/format.h>

#include <numeric>

#include "trainer/doctor/checks.h"
#include "trainer/doctor/machine.h"
#include "trainer/launch/communication.h"
#include "trainer/launch/devices.h"
#include "trainer/launch/supervisor.h"

namespace trainer {
namespace {

/// All GPUs, or two CPU ranks if there is none. A broken driver gets GPU 0, since CPU ranks would pass and hide it.
std::vector<int64_t> default_devices() {
  const Driver& driver = installed_driver();
  if (driver.gpus.empty() && driver.failure.empty()) return {-1, -1};
  std::vector<int64_t> ids(std::max<size_t>(driver.gpus.size(), 1));
  std::iota(ids.begin(), ids.end(), 0);  // NOLINT(modernize-use-ranges): `ranges::iota` is C++23.
  return ids;
}

void run_checks(const Json& machine, Group& group, Reporter& reporter) {
  for (const Json& other : group.gather(machine)) {
    if (group.is_primary()) group.deliver({{"machine", other}});
  }
  for (const Check& check : all_checks()) {
    group.announce(fmt::format("the check `{}`", check.name));
    const Json result = check.run(group, reporter);
    if (group.is_primary()) group.deliver({{"check", result}});
  }
}

/// Runs the checks, and collects and prints their results.
class DoctorRun {
 public:
  DoctorRun(const DoctorOptions& options, Reporter& reporter) : options_(options), reporter_(reporter) {}

  DoctorReport run() && {
    const Json machine = describe_machine();
    try {
      place();
      add_machine(machine);
      Job job{.timeout = options_.timeout, .checks_connections = true};
      job.on_result = [this](const Json& result) {
        result.contains("machine") ? add_machine(result.at("machine")) : add_check("passed", result.at("check"));
      };
      supervise(placement_, job, reporter_, [&](Group& group, Reporter& own) { run_checks(machine, group, own); });
    } catch (const Error& error) {
      add_machine(machine);
      for (const Diagnostic& diagnostic : error.diagnostics()) {
        report_.diagnostics.push_back(with_doctor_help(diagnostic));
      }
      if (report_.checks.size() < all_checks().size()) add_check("failed");
      while (report_.checks.size() < all_checks().size()) add_check("not run");
    }
    return std::move(report_);
  }

 private:
  void place() {
    DistributedOptions devices;
    devices.cuda_devices = options_.cuda_devices.empty() ? default_devices() : options_.cuda_devices;
    devices.backend = options_.backend;
    devices.check();
    placement_ = place_ranks(devices);
    report_.is_primary = placement_.node == 0;
  }

  [[nodiscard]] bool uses_nccl() const {
    return !placement_.devices.empty() && placement_.devices.front().is_cuda() && !placement_.gloo_only;
  }

  void say(const std::string& line) const {
    if (report_.is_primary) reporter_.say(line);
  }

  void add_machine(const Json& machine) {
    constexpr int64_t kEnoughSharedMemory = 512;
    const auto is_same = [&](const Json& known) { return known.at("host") == machine.at("host"); };
    if (std::ranges::any_of(report_.machines, is_same)) return;
    report_.machines.push_back(machine);
    for (const std::string& line : machine_lines(machine)) say(line);
    say("");
    if (const int64_t free = machine.at("shared_memory_MB");
        uses_nccl() && !placement_.is_alone() && free < kEnoughSharedMemory) {
      report_.diagnostics.push_back(Diagnostic(Code::communication_failed,
                                               fmt::format("`/dev/shm` on `{}` has only {} MiB free",
                                                           machine.at("host").get<std::string>(), free),
                                               Severity::warning)
                                        .with_note("NCCL needs it between GPUs that have no peer access")
                                        .with_help("enlarge it, as with Docker's `--shm-size=1g`"));
    }
  }

  void add_check(const std::string& status, Json result = Json::object()) {
    const std::string_view name = all_checks()[report_.checks.size()].name;
    const std::string detail = result.value("detail", "");
    say(detail.empty() ? fmt::format("{:<10}{}", status, name) : fmt::format("{:<10}{}: {}", status, name, detail));
    result.update({{"name", name}, {"status", status}});
    report_.checks.push_back(std::move(result));
  }

  /// Replaces help that refers to a config, and removes the advice to run `trainer doctor`.
  [[nodiscard]] Diagnostic with_doctor_help(Diagnostic diagnostic) const {
    std::erase(diagnostic.notes, kDoctorNote);
    if (diagnostic.code == Code::device_unavailable && diagnostic.help.starts_with("-1")) {
      diagnostic.with_help("`--cuda-devices=-1,-1` tests two ranks on the CPU");
    }
    if (diagnostic.code == Code::node_missing) {
      diagnostic.with_help("check that the node has started, and can reach that address; `--timeout` waits longer");
    }
    if (diagnostic.code == Code::rank_stalled && !diagnostic.help.empty()) diagnostic.with_help(help_for_hang());
    return diagnostic;
  }

  [[nodiscard]] std::string help_for_hang() const {
    const std::string_view check = all_checks()[std::min(report_.checks.size(), all_checks().size() - 1)].name;
    if (check == "kernel" || check == "bfloat16") {
      return "see what `nvidia-smi` and `dmesg` report about that rank's GPU";
    }
    if (!uses_nccl() || check == "connection") {
      return "set `GLOO_SOCKET_IFNAME` to the interface that joins the machines; `--timeout` waits longer";
    }
    if (report_.machines.size() == 1) return "set `NCCL_P2P_DISABLE=1`; if that helps, turn off the IOMMU or PCIe ACS";
    return "set `NCCL_SOCKET_IFNAME` to the interface that joins the machines; then try `NCCL_IB_DISABLE=1`, and "
           "`NCCL_P2P_DISABLE=1`";
  }

  const DoctorOptions& options_;
  Reporter& reporter_;
  Placement placement_;
  DoctorReport report_;
};

}  // namespace

DoctorReport run_doctor(const DoctorOptions& options, Reporter& reporter) { return DoctorRun(options, reporter).run(); }

}  // namespace trainer
