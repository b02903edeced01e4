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
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = kNoTimeout;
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

}  // namespace

std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device) {
  c10d::TCPStoreOptions options;
  options.port = rendezvous.store_port;
  options.timeout = kNoTimeout;
  options.waitWorkers = false;
  const StorePointer store = c10::make_intrusive<c10d::TCPStore>(rendezvous.store_host, options);
  auto backends = std::make_shared<Group::Backends>();
  backends->control = make_group(store, "control", rendezvous, torch::kCPU);
  backends->data = make_group(store, "data", rendezvous, device);
  return backends;
}

}  // namespace trainer
