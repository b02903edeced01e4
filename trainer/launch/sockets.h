#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trainer/io/files.h"

// TCP over IPv4.
namespace trainer {

struct Listener {
  Descriptor socket;
  uint16_t port = 0;

  /// Port 0 is any free one. Throws `invalid-launch` if the port is in use.
  Listener(bool loopback_only, uint16_t wanted_port);

  /// Does not block: returns nothing if no connection is pending.
  [[nodiscard]] std::optional<Descriptor> accept() const;
};

/// Tries once, for up to two seconds. Without a result, `cause` says why.
[[nodiscard]] std::optional<Descriptor> connect_to(const std::string& host, uint16_t port, std::string& cause);

/// Makes the connection fail once the other machine has been unreachable for `seconds`.
void set_tcp_timeout(const Descriptor& socket, double seconds);

/// The dotted addresses of a connection's two ends.
[[nodiscard]] std::string own_address(int socket);
[[nodiscard]] std::string peer_address(int socket);
[[nodiscard]] bool is_loopback(const std::string& address);
[[nodiscard]] std::string host_name();

/// Returns when one of the descriptors can be read, a signal arrives, or the time is up.
void wait_for_input(const std::vector<int>& descriptors, double seconds);

}  // namespace trainer
