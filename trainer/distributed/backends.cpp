#include "trainer/distributed/backends.h"

#include <format>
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

/// The supervisor alone decides that a wait is too long. This still fits the 32 bits that Gloo has for it.
constexpr std::chrono::milliseconds kOutOfReach = std::chrono::days(20);

c10::intrusive_ptr<c10d::Backend> make_gloo(const StorePointer& store, const Rendezvous& rendezvous) {
  auto options = c10d::ProcessGroupGloo::Options::create(kOutOfReach);
  const auto interface =
      is_loopback(rendezvous.own_address) ? std::nullopt : environment_variable("GLOO_SOCKET_IFNAME");
  options->devices.push_back(
      interface ? c10d::ProcessGroupGloo::createDeviceForInterface(interface->substr(0, interface->find(',')))
                : c10d::ProcessGroupGloo::createDeviceForHostname(rendezvous.own_address));
  return c10::make_intrusive<c10d::ProcessGroupGloo>(store, rendezvous.rank, rendezvous.size, options);
}

c10::intrusive_ptr<c10d::Backend> make_nccl([[maybe_unused]] const StorePointer& store, [[maybe_unused]] int rank,
                                            [[maybe_unused]] int size) {
#ifdef USE_C10D_NCCL
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = kOutOfReach;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
#else
  throw Error(Code::device_unavailable, "ranks on GPUs need NCCL, and this build's libtorch has none");
#endif
}

c10::intrusive_ptr<c10d::ProcessGroup> make_group(const StorePointer& shared, const char* name,
                                                  const Rendezvous& rendezvous, torch::Device device) {
  const StorePointer store = c10::make_intrusive<c10d::PrefixStore>(name, shared);
  const BackendType type = device.is_cuda() ? BackendType::NCCL : BackendType::GLOO;
  auto group = c10::make_intrusive<c10d::ProcessGroup>(store, rendezvous.rank, rendezvous.size);
  group->setDefaultBackend(type);
  group->setBackend(
      device.type(), type,
      device.is_cuda() ? make_nccl(store, rendezvous.rank, rendezvous.size) : make_gloo(store, rendezvous));
  return group;
}

c10d::TCPStoreOptions store_options(uint16_t port) {
  c10d::TCPStoreOptions options;
  options.port = port;
  options.timeout = kOutOfReach;
  options.waitWorkers = false;
  return options;
}

StorePointer launcher_store(const Placement& placement) {
  c10d::TCPStoreOptions options = store_options(placement.port);
  options.timeout = std::chrono::minutes(1);
  return c10::make_intrusive<c10d::TCPStore>(placement.address, options);
}

std::string port_key(const Placement& placement) { return std::format("trainer/{}/port", placement.attempt); }

}  // namespace

StorePointer host_store(Listener listener) {
  c10d::TCPStoreOptions options = store_options(listener.port);
  options.isServer = true;
  options.masterListenFd = listener.socket.release();
  return c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
}

std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device) {
  const StorePointer store =
      c10::make_intrusive<c10d::TCPStore>(rendezvous.store_host, store_options(rendezvous.store_port));
  auto backends = std::make_shared<Group::Backends>();
  backends->control = make_group(store, "control", rendezvous, torch::kCPU);
  backends->data = make_group(store, "data", rendezvous, device);
  return backends;
}

void publish_port(const Placement& placement, uint16_t port) {
  launcher_store(placement)->set(port_key(placement), std::to_string(port));
}

std::optional<uint16_t> published_port(const Placement& placement) {
  const StorePointer store = launcher_store(placement);
  if (!store->check({port_key(placement)})) return std::nullopt;
  return static_cast<uint16_t>(std::stoi(store->get_to_str(port_key(placement))));
}

}  // namespace trainer
