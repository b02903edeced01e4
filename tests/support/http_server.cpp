#include "tests/support/http_server.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/support/scratch.h"
#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"

namespace trainer::test {

HttpServer::HttpServer(std::function<HttpReply(const HttpRequest&)> answer)
    : answer_(std::move(answer)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  REQUIRE(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(socket_.get(), 16) == 0);
  REQUIRE(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      serve(Descriptor(connection));
    }
  });
}

HttpServer::~HttpServer() {
  shutdown(socket_.get(), SHUT_RDWR);
  thread_.join();
}

std::vector<HttpRequest> HttpServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void HttpServer::serve(const Descriptor& connection) {
  std::string head;
  for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
    if (recv(connection.get(), &byte, 1, 0) != 1) return;
  }
  const Strings lines = split(trimmed(head), '\n');
  const Strings words = split(lines.front(), ' ');
  HttpRequest request{words.at(0), words.at(1), {}};
  for (size_t i = 1; i < lines.size(); ++i) {
    const size_t colon = lines[i].find(':');
    request.headers[lines[i].substr(0, colon)] = trimmed(std::string_view(lines[i]).substr(colon + 1));
  }
  {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
  }

  const HttpReply reply = answer_(request);
  std::string text =
      fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n" + reply.body.substr(0, request.method == "HEAD" ? 0 : reply.cut_after);
  send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace trainer::test
