#include "trainer/launch/communication.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/distributed/backends.h"
#include "trainer/io/text_file.h"
#include "trainer/launch/sockets.h"

namespace trainer {
namespace {

struct KnownCause {
  std::vector<std::string_view> error_texts;
  std::string_view help;
};

bool contains_any_of(std::string_view text, const std::vector<std::string_view>& parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::string communication_help(std::string_view text) {
  // The first match wins, so specific texts come first.
  static const std::vector<KnownCause> nccl_causes = {
      {{"Duplicate GPU"}, "give each rank a GPU of its own, or let them share one with `distributed.backend: 'gloo'`"},
      {{"/dev/shm", "shared memory segment"},
       "enlarge `/dev/shm`, as with Docker's `--shm-size=1g`, or set `NCCL_SHM_DISABLE=1`"},
      {{"invalid device ordinal"},
       "let each process see all GPUs of its machine: start one task a node, or give `srun` `--gpu-bind=none` in place "
       "of `--gpus-per-task`; or set `NCCL_P2P_DISABLE=1`"},
      {{"driver version is insufficient", "driver is a stub"}, "update NVIDIA's driver"},
      {{"out of memory"}, "free some GPU memory for NCCL's buffers; `nvidia-smi` lists the processes that use it"},
      {{"peer access", "peer mapping", "P2P"}, "set `NCCL_P2P_DISABLE=1`"},
      {{"NVLS", "NVLink SHARP"}, "restart NVIDIA's Fabric Manager, or set `NCCL_NVLS_ENABLE=0`"},
      {{"ibv_", "NET/IB"}, "raise `ulimit -l`, choose the adapters with `NCCL_IB_HCA`, or set `NCCL_IB_DISABLE=1`"},
      {{"ocket", "Connection refused", "No route to host", "network error"},
       "set `NCCL_SOCKET_IFNAME` to the interface that joins the machines, and open their firewalls to one another"}};
  if (!is_nccl_error(text)) {
    return "set `GLOO_SOCKET_IFNAME` to the interface that joins the machines, and open their firewalls to one another";
  }
  const auto found = std::ranges::find_if(
      nccl_causes, [&](const KnownCause& cause) { return contains_any_of(text, cause.error_texts); });
  return std::string(found == nccl_causes.end() ? "run again with `NCCL_DEBUG=INFO`, which logs the cause"
                                                : found->help);
}

void check_reachable(const Rendezvous& own, int other, const std::string& host, uint16_t port) {
  std::string cause;
  if (connect_to(host, port, cause)) return;
  Diagnostic diagnostic(Code::communication_failed,
                        fmt::format("rank {} cannot reach rank {} at {}:{}: {}", own.rank, other, host, port, cause));
  diagnostic.ranks = {other};
  throw Error(diagnostic.with_help(
      "the ranks listen on ports that the system picks, so open the machines' firewalls to one another; if that is the "
      "wrong network, name the right one in `GLOO_SOCKET_IFNAME` and `NCCL_SOCKET_IFNAME`"));
}

}  // namespace

bool is_nccl_error(std::string_view text) {
  return contains_any_of(text, {"NCCL error", "NCCL Error", "NCCL communicator", "ProcessGroupNCCL"});
}

Diagnostic diagnose_communication(std::string_view text) {
  constexpr size_t kMaxLines = 4;
  // NCCL gives the cause below its headline. A backtrace may follow.
  std::vector<std::string> lines = split(trimmed(text.substr(0, text.find("Exception raised from"))), '\n');
  // This boilerplate mentions a socket whatever the cause is.
  std::erase_if(lines, [](const std::string& line) {
    return trimmed(line).empty() || line == "Last error:" || line.starts_with("ncclSystemError: System call");
  });
  lines.resize(std::min(lines.size(), kMaxLines));
  Diagnostic diagnostic(Code::communication_failed,
                        fmt::format("the ranks cannot communicate over {}", is_nccl_error(text) ? "NCCL" : "Gloo"));
  diagnostic.notes = lines;
  return diagnostic.with_note(kDoctorNote).with_help(communication_help(join(lines, "\n")));
}

void check_connections(const Rendezvous& rendezvous) {
  check_reachable(rendezvous, 0, rendezvous.store_host, rendezvous.store_port);
  // With this variable Gloo listens on another address than `own_address`, so the check would prove nothing.
  if (environment_variable("GLOO_SOCKET_IFNAME")) return;
  const auto key = [](const char* topic, int rank) { return fmt::format("connections/{}/{}", topic, rank); };
  const auto store = connect_store(rendezvous);
  const Listener listener(is_loopback(rendezvous.own_address), 0);
  store->set(key("address", rendezvous.rank), fmt::format("{}:{}", rendezvous.own_address, listener.port));
  std::vector<std::string> done;
  for (int rank = 0; rank < rendezvous.size; ++rank) {
    const std::vector<std::string> address = split(store->get_to_str(key("address", rank)), ':');
    if (rank != rendezvous.rank) {
      check_reachable(rendezvous, rank, address.at(0), static_cast<uint16_t>(std::stoi(address.at(1))));
    }
    done.push_back(key("done", rank));
  }
  store->set(key("done", rendezvous.rank), "yes");
  store->wait(done);  // Keeps the listener open until all ranks have connected to it.
}

}  // namespace trainer
