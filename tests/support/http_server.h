#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "trainer/io/files.h"

namespace trainer::test {

struct HttpRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
};

struct HttpReply {
  int status = 200;
  std::string body = {};
  std::map<std::string, std::string> headers = {};
  size_t cut_after = std::string::npos;  ///< Drops the connection after this much of the body.
};

/// Answers requests on the loopback interface, one at a time.
class HttpServer {
 public:
  explicit HttpServer(std::function<HttpReply(const HttpRequest&)> answer);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::vector<HttpRequest> requests() const;

 private:
  void serve(const Descriptor& connection);

  std::function<HttpReply(const HttpRequest&)> answer_;
  Descriptor socket_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<HttpRequest> requests_;
  std::thread thread_;
};

}  // namespace trainer::test
