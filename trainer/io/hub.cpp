#include "trainer/io/hub.h"

#include <fmt/format.h>

#include <fstream>

#include "registry/regex.h"
#include "trainer/base/wording.h"
#include "trainer/io/cache.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

std::string first_line_of(const Path& file) {
  return file_exists(file) ? std::string(trimmed(Blob::read(file).view())) : "";
}

Path expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment_variable("HOME").value_or("~") + path.substr(1) : path;
}

std::string origin_of(const std::string& url) { return url.substr(0, url.find('/', url.find("//") + 2)); }

/// Follows redirects until a response has the file's metadata, as the hub's redirect to its storage does.
Response describe_file(Request request) {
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
  throw Error(Diagnostic(Code::download_failed, fmt::format("the answer for {} has no valid `{}` header", url, header))
                  .with_help("check that `HF_ENDPOINT` and any proxy lead to a Hugging Face hub"));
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

HubSettings HubSettings::from_environment() {
  static const Regex affirmative("(?i)^(1|on|yes|true)$");
  const Path home = expand_home(environment_variable("HF_HOME").value_or(user_cache_folder() / "huggingface"));
  HubSettings settings;
  settings.cache = expand_home(environment_variable("HF_HUB_CACHE").value_or(home / "hub"));
  settings.endpoint = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  if (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  const auto token = environment_variable("HF_TOKEN");
  settings.token = token ? std::string(trimmed(*token)) : first_line_of(home / "token");
  settings.offline = affirmative.matches(environment_variable("HF_HUB_OFFLINE").value_or(""));
  return settings;
}

bool is_hub_name(const std::string& name) {
  static const Regex shape(R"(^([A-Za-z0-9_][-.A-Za-z0-9_]*/)?[A-Za-z0-9_][-.A-Za-z0-9_]*\z)");
  return shape.matches(name);
}

HubModel::HubModel(std::string name, HubSettings settings, Reporter& reporter)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      folder_(settings_.cache / ("models--" + join(split(name_, '/'), "--"))),
      commit_(first_line_of(folder_ / "refs" / "main")) {
  if (settings_.offline) {
    if (!commit_.empty()) return;
    throw Error(
        no_such_model(name_, fmt::format("`HF_HUB_OFFLINE` is set, and it is not in `{}`", settings_.cache.string())));
  }
  try {
    const std::string latest = latest_commit(commit_.empty() ? Request().attempts : 1);
    if (latest != commit_) write_file(folder_ / "refs" / "main", latest);
    commit_ = latest;
  } catch (const Error& error) {
    if (commit_.empty()) throw;
    reporter.say(fmt::format("Using the cached `{}` ({})", name_, error.what()));
    settings_.offline = true;
  }
}

Request HubModel::request_for(const std::string& revision, const std::string& file) const {
  return {fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_, revision, file), settings_.token};
}

std::string HubModel::latest_commit(int attempts) const {
  Request request = request_for("main", "config.json");
  request.attempts = attempts;
  const Response response = describe_file(request);
  if (response.status < 400 || response.headers.contains("x-repo-commit")) {
    return identifier_in(response, "x-repo-commit", request.url);
  }
  throw Error(no_such_model(name_, fmt::format("{} answered {}", request.url, response.status))
                  .with_help("check the name; a private or gated model needs `HF_TOKEN`"));
}

std::optional<Path> HubModel::file(const std::string& name, Reporter& reporter) const {
  Path link = folder_ / "snapshots" / commit_ / name;
  const Path missing_marker = folder_ / ".no_exist" / commit_ / name;
  if (file_exists(link)) return link;
  if (settings_.offline || file_exists(missing_marker)) return std::nullopt;

  const Request request = request_for(commit_, name);
  const Response response = describe_file(request);
  if (response.status == 404) {
    // Only the hub's own answer, which names the commit, proves that the file will never be there.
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
  download_once(request, blob, settings_.cache / ".locks" / folder_.filename() / (etag + ".lock"), reporter);

  create_folder(link.parent_path());
  std::error_code failure;  // Another process may have made the link; without symlinks, the blob is used.
  std::filesystem::create_symlink(blob.lexically_relative(link.parent_path()), link, failure);
  return file_exists(link) ? link : blob;
}

}  // namespace trainer
