#include "trainer/distributed/backends.h"

#include <cstdlib>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

#include "trainer/base/diagnostic.h"

namespace trainer {
namespace {

using BackendType = c10d::ProcessGroup::BackendType;
using StorePointer = c10::intrusive_ptr<c10d::Store>;

c10::intrusive_ptr<c10d::Backend> make_gloo(const StorePointer& store, const Rendezvous& rendezvous) {
  auto options = c10d::ProcessGroupGloo::Options::create(kNoTimeout);
  const char* listed = std::getenv("GLOO_SOCKET_IFNAME");
  const bool on_loopback = rendezvous.own_address.starts_with("127.");
  const std::string interfaces = listed == nullptr || on_loopback ? "" : listed;
  options->devices.push_back(
      interfaces.empty()
          ? c10d::ProcessGroupGloo::createDeviceForHostname(rendezvous.own_address)
          : c10d::ProcessGroupGloo::createDeviceForInterface(interfaces.substr(0, interfaces.find(','))));
  return c10::make_intrusive<c10d::ProcessGroupGloo>(store, rendezvous.rank, rendezvous.size, options);
}

c10::intrusive_ptr<c10d::Backend> make_nccl([[maybe_unused]] const StorePointer& store, [[maybe_unused]] int rank,
                                            [[maybe_unused]] int size) {
#ifdef USE_C10D_NCCL
  // NCCL's watchdog would abort the rank on a device-side assert, before the training thread can name the rows.
  setenv("TORCH_NCCL_RETHROW_CUDA_ERRORS", "0", /*replace=*/0);
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = kNoTimeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
#else
  throw Error(Diagnostic(Code::device_unavailable, "this build's libtorch has no NCCL")
                  .with_help("set `distributed.backend: 'gloo'`"));
#endif
}

c10::intrusive_ptr<c10d::ProcessGroup> make_group(const StorePointer& shared, const char* name,
                                                  const Rendezvous& rendezvous, torch::Device device) {
  const StorePointer store = c10::make_intrusive<c10d::PrefixStore>(name, shared);
  const bool uses_nccl = device.is_cuda() && !rendezvous.gloo_only;
  const BackendType type = uses_nccl ? BackendType::NCCL : BackendType::GLOO;
  auto group = c10::make_intrusive<c10d::ProcessGroup>(store, rendezvous.rank, rendezvous.size);
  group->setDefaultBackend(type);
  group->setBackend(device.type(), type,
                    uses_nccl ? make_nccl(store, rendezvous.rank, rendezvous.size) : make_gloo(store, rendezvous));
  return group;
}

}  // namespace

c10::intrusive_ptr<c10d::Store> connect_store(const Rendezvous& rendezvous) {
  c10d::TCPStoreOptions options;
  options.port = rendezvous.store_port;
  options.timeout = kNoTimeout;
  options.waitWorkers = false;
  return c10::make_intrusive<c10d::TCPStore>(rendezvous.store_host, options);
}

std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device) {
  const StorePointer store = connect_store(rendezvous);
  auto backends = std::make_shared<Group::Backends>();
  backends->control = make_group(store, "control", rendezvous, torch::kCPU);
  backends->data = make_group(store, "data", rendezvous, device);
  return backends;
}

// Defined here because the Python package creates no process group and leaves this file out.
Group::Group(const Rendezvous& rendezvous, torch::Device device, Pulse pulse, Sink results)
    : rank_(rendezvous.rank),
      size_(rendezvous.size),
      device_(device),
      pulse_(std::move(pulse)),
      results_(std::move(results)) {
  if (size_ == 1) return;
  heartbeat_.activity = "the rendezvous";
  enter_collective();
  backends_ = connect_backends(rendezvous, device);
}

std::optional<std::string> nccl_version() {
#ifdef USE_C10D_NCCL
  return c10d::getNcclVersion();
#else
  return std::nullopt;
#endif
}

}  // namespace trainer
