#include "trainer/launch/sockets.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "trainer/base/diagnostic.h"

namespace trainer {
namespace {

template <class Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

sockaddr_in socket_address(int socket, decltype(&getsockname) get_name) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  get_name(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return address;
}

std::string dotted(const sockaddr_in& address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
}

}  // namespace

Listener::Listener(bool loopback_only, uint16_t wanted_port)
    : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY);
  address.sin_port = htons(wanted_port);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    throw Error(
        Diagnostic(Code::invalid_launch, fmt::format("cannot listen on port {}: {}", wanted_port, std::strerror(errno)))
            .with_help(wanted_port == 0
                           ? ""
                           : "choose another `distributed.primary_port`, and give only one node `--node-rank 0`"));
  }
  port = ntohs(socket_address(socket.get(), getsockname).sin_port);
}

std::optional<Descriptor> Listener::accept() const {
  pollfd waiting{socket.get(), POLLIN, 0};
  Descriptor connection(poll(&waiting, 1, 0) > 0 ? accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1);
  if (connection.get() < 0) return std::nullopt;
  return connection;
}

std::optional<Descriptor> connect_to(const std::string& host, uint16_t port, std::string& cause) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); failure != 0) {
    cause = gai_strerror(failure);
    return std::nullopt;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  set_option(connection, SOL_SOCKET, SO_SNDTIMEO, timeval{2, 0});
  if (connect(connection.get(), found->ai_addr, found->ai_addrlen) != 0) {
    cause = errno == EINPROGRESS ? "no answer" : std::strerror(errno);
    return std::nullopt;
  }
  set_option(connection, SOL_SOCKET, SO_SNDTIMEO, timeval{});
  // With no listener, a socket whose ephemeral port happens to be `port` connects to itself.
  const sockaddr_in own = socket_address(connection.get(), getsockname);
  if (ntohs(own.sin_port) == port && dotted(own) == peer_address(connection.get())) return std::nullopt;
  return connection;
}

void set_tcp_timeout(const Descriptor& socket, double seconds) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<unsigned>(seconds * 1000));
}

std::string own_address(int socket) { return dotted(socket_address(socket, getsockname)); }
std::string peer_address(int socket) { return dotted(socket_address(socket, getpeername)); }
bool is_loopback(const std::string& address) { return address.starts_with("127.") || address == "localhost"; }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void wait_for_input(const std::vector<int>& descriptors, double seconds) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(seconds * 1000));
}

}  // namespace trainer
