#include "trainer/io/cache.h"

#include <fmt/format.h>

#include "trainer/io/hash.h"
#include "trainer/io/http.h"

namespace trainer {

Path user_cache_folder() {
  if (const auto folder = environment_variable("XDG_CACHE_HOME")) return *folder;
  return Path(environment_variable("HOME").value_or(".")) / ".cache";
}

Path cached_path(const std::string& location, Reporter& reporter) {
  if (!location.starts_with("http://") && !location.starts_with("https://")) return location;
  const Path folder = user_cache_folder() / "trainer" / "downloads" / fmt::format("{:016x}", stable_hash(location));
  const std::string name = Path(location.substr(0, location.find_first_of("?#"))).filename().string();
  Path file = folder / (name.empty() || name.starts_with('.') ? "data" : name);
  download_once({location}, file, folder / ".lock", reporter);
  return file;
}

}  // namespace trainer
