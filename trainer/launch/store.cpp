#include "trainer/launch/store.h"

#include <fmt/format.h>

#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "trainer/distributed/backends.h"

namespace trainer {
namespace {

c10d::TCPStoreOptions store_options(uint16_t port, std::chrono::milliseconds timeout) {
  c10d::TCPStoreOptions options;
  options.port = port;
  options.timeout = timeout;
  options.waitWorkers = false;
  return options;
}

c10::intrusive_ptr<c10d::Store> launcher_store(const Placement& placement) {
  return c10::make_intrusive<c10d::TCPStore>(placement.address, store_options(placement.port, std::chrono::minutes(1)));
}

std::string port_key(const Placement& placement) { return fmt::format("trainer/{}/port", placement.attempt); }

}  // namespace

c10::intrusive_ptr<c10d::Store> host_store(Listener listener) {
  c10d::TCPStoreOptions options = store_options(listener.port, kNoTimeout);
  options.isServer = true;
  options.masterListenFd = listener.socket.release();
  return c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
}

void publish_port(const Placement& placement, uint16_t port) {
  launcher_store(placement)->set(port_key(placement), std::to_string(port));
}

std::optional<uint16_t> published_port(const Placement& placement) {
  const auto store = launcher_store(placement);
  if (!store->check({port_key(placement)})) return std::nullopt;
  return static_cast<uint16_t>(std::stoi(store->get_to_str(port_key(placement))));
}

}  // namespace trainer
