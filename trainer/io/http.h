#pragma once

#include <map>
#include <optional>
#include <string>

#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

// Requests honour the usual proxy and certificate variables. Broken connections and transient error
// statuses are retried with backoff, or after the time that the server asks for; what still fails is `download-failed`.
namespace trainer {

struct Request {
  std::string url;
  std::string token = {};  ///< A bearer token. It is not passed on to other hosts.
  int attempts = 5;
  std::optional<int> timeout = std::nullopt;   ///< The connect and read timeout, in seconds.
  std::optional<int64_t> size = std::nullopt;  ///< The expected size of a download, in bytes.
  Reporter* reporter = nullptr;                ///< Announces the delays that the server requests.
  std::string login = {};                      ///< "user:password", for basic authentication.
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string redirect;                        ///< An absolute URL, or empty.
};

/// Does not follow redirects. A final status such as 404 is returned, not thrown.
[[nodiscard]] Response http_head(const Request& request);

/// One attempt at a JSON API, with a POST unless `body` is empty. Returns the status and the body of any response.
[[nodiscard]] std::pair<long, std::string> http_exchange(const Request& request, const std::string& body);

/// Downloads `target` unless it exists. It is created atomically, and an interrupted transfer is resumed. Of several
/// processes that share the file `lock`, one downloads while the others wait.
void download_once(const Request& request, const Path& target, const Path& lock, Reporter& reporter);

}  // namespace trainer
