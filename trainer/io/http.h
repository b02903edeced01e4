#pragma once

#include <map>
#include <string>

#include "trainer/io/files.h"
#include "trainer/base/reporter.h"

// Requests honour the usual proxy and certificate variables. Broken connections and the statuses that mean
// "try again" are retried with growing pauses; what still fails is `download-failed`.
namespace trainer {

struct Request {
  std::string url;
  std::string token = {};  ///< A bearer token. It is not passed on to other hosts.
  int attempts = 5;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string redirect;                        ///< An absolute URL, or empty.
};

/// Does not follow redirects. A final status such as 404 is returned, not thrown.
[[nodiscard]] Response http_head(const Request& request);

/// Fetches `target` unless it exists. It appears whole or not at all, a broken transfer is resumed, and of
/// several processes that share the file `lock`, one downloads while the others wait.
void download_once(const Request& request, const Path& target, const Path& lock, Reporter& reporter);

}  // namespace trainer
