#include "trainer/io/hub.h"

#include <fmt/format.h>

#include <charconv>
#include <fstream>

#include "registry/regex.h"
#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

std::string read_ref_file(const Path& file) {
  return file_exists(file) ? std::string(trimmed(Blob::read(file).view())) : "";
}

std::string origin_of(const std::string& url) { return url.substr(0, url.find('/', url.find("//") + 2)); }

/// Follows redirects until a response has the file's metadata, as the hub's redirect to its storage does.
Response fetch_file_metadata(Request request) {
  constexpr int kMostRedirects = 8;
  Response response = http_head(request);
  for (int i = 0; i < kMostRedirects && !response.redirect.empty() && !response.headers.contains("x-linked-etag");
       ++i) {
    if (origin_of(response.redirect) != origin_of(request.url)) request.token.clear();
    request.url = response.redirect;
    Response next = http_head(request);
    if (response.headers.contains("x-repo-commit")) next.headers.insert(response.headers.extract("x-repo-commit"));
    response = std::move(next);
  }
  return response;
}

/// A header's value, validated because it becomes a file name in the cache.
std::string identifier_in(const Response& response, const std::string& header, const std::string& url) {
  static const Regex identifier(R"re(^(?:W/)?"?([\w-]+)"?$)re");
  const auto found = response.headers.find(header);
  const auto match = identifier.captures(found == response.headers.end() ? "" : found->second);
  if (!match.empty()) return match[1];
  throw Error(
      Diagnostic(Code::download_failed, fmt::format("the response for {} has no valid `{}` header", url, header))
          .with_help("check that `HF_ENDPOINT` and any proxy lead to a Hugging Face hub"));
}

/// The size of the file itself, and not that of a redirect's body or of a compressed one.
std::optional<int64_t> size_in(const Response& response) {
  const bool is_body = response.redirect.empty() && !response.headers.contains("content-encoding");
  auto found = response.headers.find("x-linked-size");
  if (found == response.headers.end() && is_body) found = response.headers.find("content-length");
  int64_t size = 0;
  if (found != response.headers.end()) {
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), size);
  }
  return size > 0 ? std::optional(size) : std::nullopt;
}

/// Records that the hub has no such file, which saves a request next time. Errors are ignored, because a shared
/// cache may be read-only.
void mark_missing(const Path& marker) {
  std::error_code ignored;
  std::filesystem::create_directories(marker.parent_path(), ignored);
  const std::ofstream touch(marker);
}

Diagnostic no_such_model(const std::string& name, const std::string& why) {
  return Diagnostic(Code::download_failed, fmt::format("cannot find the pretrained model `{}`", name))
      .with_note(fmt::format("there is no such folder in `{}`", std::filesystem::current_path().string()))
      .with_note(why);
}

}  // namespace

bool is_hub_name(const std::string& name) {
  static const Regex shape(R"(^([A-Za-z0-9_][-.A-Za-z0-9_]*/)?[A-Za-z0-9_][-.A-Za-z0-9_]*\z)");
  return shape.matches(name);
}

bool is_revision(const std::string& name) {
  static const Regex shape(R"(^[A-Za-z0-9_][-+.A-Za-z0-9_]*(/[A-Za-z0-9_][-+.A-Za-z0-9_]*)*\z)");
  return shape.matches(name);
}

HubModel::HubModel(std::string name, HubSettings settings, Reporter& reporter, const std::string& revision)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      folder_(settings_.cache / ("models--" + join(split(name_, '/'), "--"))),
      offline_(settings_.offline) {
  if (!is_revision(revision)) throw Error(no_such_model(name_, fmt::format("`{}` is not a valid revision", revision)));
  const Path reference = folder_ / "refs" / revision;
  const bool is_cached_commit = file_exists(folder_ / "snapshots" / revision);
  commit_ = is_cached_commit ? revision : read_ref_file(reference);
  if (offline_ && commit_.empty()) {
    throw Error(no_such_model(
        name_, fmt::format("`HF_HUB_OFFLINE` or `TRANSFORMERS_OFFLINE` is set, and its revision `{}` is not in `{}`",
                           revision, settings_.cache.string())));
  }
  if (offline_ || is_cached_commit) return;

  const Request request = request_for(revision, "config.json", reporter);
  const auto response = commit_.empty() ? fetch_file_metadata(request) : ask_unless_unreachable(request, reporter);
  if (!response) return;
  has_answered_ = true;
  const std::string cached = std::exchange(commit_, commit_in(*response, request.url, revision));
  if (commit_ == cached || commit_ == revision) return;
  try {
    write_file(reference, commit_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a shared cache may be read-only but complete.
  }
}

Request HubModel::request_for(const std::string& revision, const std::string& file, Reporter& reporter) const {
  return {.url = fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_, join(split(revision, '/'), "%2F"), file),
          .token = settings_.token,
          .timeout = settings_.metadata_timeout,
          .reporter = &reporter};
}

/// For a model that is in the cache, makes one attempt with a short timeout. If that fails, only the cache is used.
std::optional<Response> HubModel::ask_unless_unreachable(Request request, Reporter& reporter) const {
  constexpr int kShortTimeout = 10;
  request.attempts = 1;
  request.timeout = request.timeout.value_or(kShortTimeout);
  try {
    Response response = fetch_file_metadata(request);
    const auto code = response.headers.find("x-error-code");
    if (response.headers.contains("x-repo-commit") ||
        (code != response.headers.end() && code->second == "RevisionNotFound")) {
      return response;
    }
    reporter.say(fmt::format("Using the cached `{}` ({} answered {})", name_, request.url, response.status));
  } catch (const Error& error) {
    reporter.say(fmt::format("Using the cached `{}` ({})", name_, error.what()));
  }
  offline_ = true;
  return std::nullopt;
}

std::string HubModel::commit_in(const Response& response, const std::string& url, const std::string& revision) const {
  if (response.status < 400 || response.headers.contains("x-repo-commit")) {
    return identifier_in(response, "x-repo-commit", url);
  }
  Diagnostic failure = no_such_model(name_, fmt::format("{} answered {}", url, response.status));
  if (response.headers.contains("x-error-message")) failure.with_note(response.headers.at("x-error-message"));
  throw Error(failure.with_help(fmt::format("check the name{}; a private or gated model needs `HF_TOKEN`",
                                            revision == "main" ? "" : " and the `revision`")));
}

std::optional<Path> HubModel::file(const std::string& name, Reporter& reporter) const {
  Path link = folder_ / "snapshots" / commit_ / name;
  const Path missing_marker = folder_ / ".no_exist" / commit_ / name;
  if (file_exists(link)) return link;
  if (offline_ || file_exists(missing_marker)) return std::nullopt;
  if (!std::exchange(has_answered_, true) &&
      !ask_unless_unreachable(request_for(commit_, "config.json", reporter), reporter)) {
    return std::nullopt;
  }

  Request request = request_for(commit_, name, reporter);
  const Response response = fetch_file_metadata(request);
  if (response.status == 404) {
    // Only the hub's own response, which names the commit, proves that the file will never be there.
    if (response.headers.contains("x-repo-commit")) mark_missing(missing_marker);
    return std::nullopt;
  }
  if (response.status >= 400) {
    throw Error(Code::download_failed,
                fmt::format("cannot fetch {}: the server answered {}", request.url, response.status));
  }
  const std::string etag =
      identifier_in(response, response.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag", request.url);
  const Path blob = folder_ / "blobs" / etag;
  request.timeout = settings_.download_timeout;
  request.size = size_in(response);
  download_once(request, blob, settings_.cache / ".locks" / folder_.filename() / (etag + ".lock"), reporter);
  link_into_snapshot(blob, link);
  return link;
}

void HubModel::link_into_snapshot(const Path& blob, const Path& link) const {
  create_folder(link.parent_path());
  std::error_code ignored;  // Another process may have made the link.
  if (settings_.uses_symlinks) {
    std::filesystem::create_symlink(blob.lexically_relative(link.parent_path()), link, ignored);
  }
  if (!file_exists(link)) write_file(link, Blob::read(blob).view());
}

}  // namespace trainer
