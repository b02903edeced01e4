// The environment variables of `huggingface_hub`, read as it reads them.

#include <fmt/format.h>

#include <charconv>

#include "registry/regex.h"
#include "trainer/io/cache.h"
#include "trainer/io/hub.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

std::optional<std::string> first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (auto value = environment_variable(name)) return value;
  }
  return std::nullopt;
}

bool flag_in(std::initializer_list<const char*> names) {
  static const Regex affirmative("(?i)^(1|on|yes|true)$");
  return affirmative.matches(first_variable(names).value_or(""));
}

/// With `~`, `$NAME` and `${NAME}` expanded.
Path path_in(std::initializer_list<const char*> names, const Path& fallback) {
  static const Regex variable(R"((?s)^(.*?)(\$(?|(\w+)|\{(\w+)\}))(.*)$)");
  std::string rest = first_variable(names).value_or(fallback);
  if (rest == "~" || rest.starts_with("~/")) rest.replace(0, 1, "${HOME}");
  std::string path;
  for (auto parts = variable.captures(rest); !parts.empty(); parts = variable.captures(rest)) {
    path += parts[1] + environment_variable(parts[3].c_str()).value_or(parts[2]);
    rest = parts[4];
  }
  return path + rest;
}

std::optional<int> seconds_in(const char* name) {
  const std::string text(trimmed(environment_variable(name).value_or("0")));
  int seconds = -1;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ptr != text.data() + text.size() ||
      seconds < 0) {
    throw Error(Code::download_failed,
                fmt::format("`{}` must be an integer number of seconds, but is `{}`", name, text));
  }
  return seconds == 0 ? std::nullopt : std::optional(seconds);
}

std::string token_for(const Path& home) {
  if (flag_in({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string token = first_variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("");
  const Path file = path_in({"HF_TOKEN_PATH"}, home / "token");
  if (trimmed(token).empty() && file_exists(file)) token = Blob::read(file).view();
  std::erase_if(token, [](char character) { return character == '\r' || character == '\n'; });
  return std::string(trimmed(token));
}

}  // namespace

HubSettings HubSettings::from_environment() {
  const Path home = path_in({"HF_HOME"}, user_cache_folder() / "huggingface");
  HubSettings settings{.cache = path_in({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
                       .endpoint = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co"),
                       .token = token_for(home),
                       .offline = flag_in({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
                       .uses_symlinks = !flag_in({"HF_HUB_DISABLE_SYMLINKS"}),
                       .metadata_timeout = seconds_in("HF_HUB_ETAG_TIMEOUT"),
                       .download_timeout = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT")};
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  return settings;
}

}  // namespace trainer
