#include "trainer/io/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "registry/regex.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

constexpr long kConnectSeconds = 15;
constexpr long kStallSeconds = 300;  // A caching mirror may fetch a whole file before it answers.
constexpr std::chrono::milliseconds kFirstBackoff(250);

/// One attempt at a request.
class Transfer {
 public:
  explicit Transfer(const Request& request) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, "trainer");
    set(CURLOPT_ERRORBUFFER, reason_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout ? long{*request.timeout} : kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout ? long{*request.timeout} : kStallSeconds);
    set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
    set(CURLOPT_HEADERDATA, this);
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, static_cast<long>(CURLAUTH_BEARER));
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    if (!request.login.empty()) set(CURLOPT_USERPWD, request.login.c_str());
    // libcurl reads the other proxy variables itself, and none for certificates.
    if (const auto proxy = environment_variable("HTTP_PROXY");
        proxy && request.url.starts_with("http:") && !environment_variable("http_proxy")) {
      set(CURLOPT_PROXY, proxy->c_str());
    }
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {  // The last one wins.
      if (const auto bundle = environment_variable(name)) set(CURLOPT_CAINFO, bundle->c_str());
    }
    if (const auto folder = environment_variable("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder->c_str());
  }

  void head() {
    set(CURLOPT_NOBODY, 1L);
    perform();
  }

  /// Passes the body, starting at `offset`, to `sink`, with its Content-Length (negative if unknown).
  void get(int64_t offset, std::function<void(std::string_view, int64_t)> sink) {
    sink_ = std::move(sink);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(offset));
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    perform();
    if (sink_failure_) std::rethrow_exception(sink_failure_);
  }

  /// A POST of `json`, or a GET if that is empty. Returns the response's body. `seconds` limits the entire request.
  std::string exchange(const std::string& json, long seconds) {
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(nullptr, "Content-Type: application/json"), &curl_slist_free_all);
    std::string answer;
    sink_ = [&](std::string_view bytes, int64_t /*length*/) { answer += bytes; };
    if (!json.empty()) {
      set(CURLOPT_HTTPHEADER, headers.get());
      set(CURLOPT_POSTFIELDS, json.c_str());
    }
    set(CURLOPT_TIMEOUT, seconds);
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    perform();
    return answer;
  }

  [[nodiscard]] const Response& response() const { return response_; }
  [[nodiscard]] bool completed() const { return result_ == CURLE_OK; }
  [[nodiscard]] bool is_rate_limited() const { return response_.status == 429; }
  [[nodiscard]] bool cannot_resume() const { return result_ == CURLE_RANGE_ERROR || response_.status == 416; }

  [[nodiscard]] bool is_transient() const {
    if (response_.status >= 400) return response_.status == 408 || response_.status == 429 || response_.status >= 500;
    constexpr std::array kFinal = {CURLE_OK, CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT,
                                   CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE};
    return std::ranges::find(kFinal, result_) == kFinal.end();
  }

  /// The seconds that `RateLimit` or `Retry-After` asks for.
  [[nodiscard]] std::optional<int64_t> requested_wait() const {
    static const Regex exhausted(R"(;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9}))");
    if (const auto limit = response_.headers.find("ratelimit"); limit != response_.headers.end() && is_rate_limited()) {
      // The server rounds down.
      if (const auto found = exhausted.captures(limit->second); !found.empty()) return std::stoll(found[1]) + 1;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    return seconds > 0 ? std::optional<int64_t>(seconds) : std::nullopt;
  }

  [[nodiscard]] std::string reason() const {
    if (response_.status >= 400) return fmt::format("the server answered {}", response_.status);
    return reason_[0] != '\0' ? reason_.data() : curl_easy_strerror(result_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  void perform() {
    result_ = curl_easy_perform(curl_.get());
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
    char* redirect = nullptr;  // NOLINT(misc-const-correctness): libcurl asks for `char**`.
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
  }

  static size_t on_header(const char* data, size_t /*unit*/, size_t size, void* self) {
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) static_cast<Transfer*>(self)->response_.headers.clear();  // A new response begins.
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
      static_cast<Transfer*>(self)->response_.headers[name] = trimmed(line.substr(colon + 1));
    }
    return size;
  }

  static size_t on_body(const char* data, size_t /*unit*/, size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    curl_off_t length = -1;
    curl_easy_getinfo(self.curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    try {
      self.sink_({data, size}, length);
      return size;
    } catch (...) {  // An exception must not unwind through libcurl.
      self.sink_failure_ = std::current_exception();
      return 0;
    }
  }

  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), &curl_easy_cleanup};
  CURLcode result_ = CURLE_OK;
  Response response_;
  std::function<void(std::string_view, int64_t)> sink_;
  std::exception_ptr sink_failure_;
};

/// Reports progress, so that the wait is not taken for a stall.
void wait_for_server(const Request& request, const Transfer& transfer, int64_t seconds) {
  if (request.reporter != nullptr) {
    request.reporter->say(fmt::format("Waiting {} s before retrying {}: {}.", seconds, request.url, transfer.reason()));
  }
  for (int64_t waited = 0; waited <= seconds; ++waited) {
    if (request.reporter != nullptr) {
      request.reporter->progress({"waiting", waited, seconds, static_cast<double>(waited), "s"});
    }
    if (waited < seconds) std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

/// After a failed attempt (counted from 1): sleeps if a retry may help, and throws otherwise.
void back_off_or_throw(const Request& request, const Transfer& transfer, int attempt) {
  constexpr int64_t kLongestWait = 3600;
  const std::optional<int64_t> requested = transfer.requested_wait();
  if (attempt >= request.attempts || !transfer.is_transient() || requested > kLongestWait) {
    Diagnostic diagnostic(Code::download_failed, fmt::format("cannot fetch {}: {}", request.url, transfer.reason()));
    if (attempt > 1) diagnostic.with_note(fmt::format("it was tried {} times", attempt));
    if (requested) diagnostic.with_help(fmt::format("the server asks to try again in {} s", *requested));
    throw Error(diagnostic);
  }
  const unsigned factor = 1U << static_cast<unsigned>(attempt - 1);
  if (requested || transfer.is_rate_limited()) {
    wait_for_server(request, transfer, requested.value_or(factor));
  } else {
    std::this_thread::sleep_for(kFirstBackoff * factor);
  }
}

void download(Request request, const Path& target, Reporter& reporter) {
  request.reporter = &reporter;
  AtomicFile::discard_leftovers(target);
  AtomicFile file(target);
  Progress progress{.task = "downloading " + Path(request.url).filename().string(), .unit = "MB"};
  for (int attempt = 1;; ++attempt) {
    const int64_t offset = progress.done;
    Transfer transfer(request);
    transfer.get(offset, [&](std::string_view bytes, int64_t length) {
      file.write(bytes);
      progress.done += std::ssize(bytes);
      progress.total = length < 0 ? 0 : offset + length;
      progress.amount = static_cast<double>(progress.done) / 1e6;
      reporter.progress(progress);
    });
    if (offset > 0 && transfer.cannot_resume()) {
      file.restart();
      progress.done = 0;
    } else if (!transfer.completed()) {
      back_off_or_throw(request, transfer, attempt);
    } else if (progress.done >= request.size.value_or(0) || attempt >= request.attempts) {
      break;  // Otherwise the connection was closed early, and the next attempt resumes the download.
    }
  }
  if (request.size && progress.done != *request.size) {
    throw Error(Diagnostic(Code::download_failed, fmt::format("the download of {} has {} bytes, and should have {}",
                                                              request.url, progress.done, *request.size))
                    .with_help("try again; a proxy or a mirror may have changed or truncated the file"));
  }
  file.commit();
}

}  // namespace

Response http_head(const Request& request) {
  for (int attempt = 1;; ++attempt) {
    Transfer transfer(request);
    transfer.head();
    if (transfer.completed() && !transfer.is_transient()) return transfer.response();
    back_off_or_throw(request, transfer, attempt);
  }
}

std::pair<long, std::string> http_exchange(const Request& request, const std::string& body) {
  Transfer transfer(request);
  std::string answer = transfer.exchange(body, request.timeout.value_or(kStallSeconds));
  if (!transfer.completed()) throw Error(Code::download_failed, transfer.reason());
  return {transfer.response().status, std::move(answer)};
}

void download_once(const Request& request, const Path& target, const Path& lock, Reporter& reporter) {
  constexpr int kQuietRounds = 8;
  for (int round = 0; !file_exists(target); ++round) {
    if (const auto held = try_lock(lock)) {
      if (!file_exists(target)) download(request, target, reporter);
    } else {
      if (round == kQuietRounds) {
        reporter.say(fmt::format("Waiting for another process to download {}.", request.url));
      }
      std::this_thread::sleep_for(kFirstBackoff);
    }
  }
}

}  // namespace trainer
