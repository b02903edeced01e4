#pragma once

#include <string>

#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

namespace trainer {

/// `XDG_CACHE_HOME`, or `~/.cache`.
[[nodiscard]] Path user_cache_folder();

/// The file for a path or an http(s) URL. A URL is fetched once, into `trainer/downloads` of the user's cache.
[[nodiscard]] Path cached_path(const std::string& location, Reporter& reporter);

}  // namespace trainer
