#include "trainer/distributed/backends.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <system_error>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

#include "registry/diagnostic.h"

namespace trainer {
namespace {

using BackendType = c10d::ProcessGroup::BackendType;
using StorePointer = c10::intrusive_ptr<c10d::Store>;

constexpr const char* kLoopback = "127.0.0.1";
/// The supervisor alone decides that a wait is too long. This still fits the 32 bits that Gloo has for it.
constexpr std::chrono::milliseconds kOutOfReach = std::chrono::days(20);

c10::intrusive_ptr<c10d::Backend> make_gloo(const StorePointer& store, int rank, int size) {
  auto options = c10d::ProcessGroupGloo::Options::create(kOutOfReach);
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname(kLoopback));
  return c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options);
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

c10::intrusive_ptr<c10d::ProcessGroup> make_group(const StorePointer& shared, const char* name, int rank, int size,
                                                  torch::Device device) {
  const StorePointer store = c10::make_intrusive<c10d::PrefixStore>(name, shared);
  const BackendType type = device.is_cuda() ? BackendType::NCCL : BackendType::GLOO;
  auto group = c10::make_intrusive<c10d::ProcessGroup>(store, rank, size);
  group->setDefaultBackend(type);
  group->setBackend(device.type(), type,
                    device.is_cuda() ? make_nccl(store, rank, size) : make_gloo(store, rank, size));
  return group;
}

c10d::TCPStoreOptions store_options(uint16_t port) {
  c10d::TCPStoreOptions options;
  options.port = port;
  options.timeout = kOutOfReach;
  options.waitWorkers = false;
  return options;
}

}  // namespace

Listener::Listener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket.get(), generic, size) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on the loopback interface");
  }
  port = ntohs(address.sin_port);
}

StorePointer host_store(Listener listener) {
  c10d::TCPStoreOptions options = store_options(listener.port);
  options.isServer = true;
  options.masterListenFd = listener.socket.release();
  return c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
}

std::shared_ptr<Group::Backends> connect_backends(uint16_t port, int rank, int size, torch::Device device) {
  const StorePointer store = c10::make_intrusive<c10d::TCPStore>(kLoopback, store_options(port));
  auto backends = std::make_shared<Group::Backends>();
  backends->control = make_group(store, "control", rank, size, torch::kCPU);
  backends->data = make_group(store, "data", rank, size, device);
  return backends;
}

}  // namespace trainer
