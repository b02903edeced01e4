#include "trainer/io/cache.h"

#include <cstdint>
#include <format>

#include "trainer/io/http.h"

namespace trainer {
namespace {

/// FNV-1a, which unlike `std::hash` is the same in every build.
uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace

Path user_cache_folder() {
  if (const auto folder = environment_variable("XDG_CACHE_HOME")) return *folder;
  return Path(environment_variable("HOME").value_or(".")) / ".cache";
}

Path cached_path(const std::string& location, Reporter& reporter) {
  if (!location.starts_with("http://") && !location.starts_with("https://")) return location;
  const Path folder = user_cache_folder() / "trainer" / "downloads" / std::format("{:016x}", stable_hash(location));
  const std::string name = Path(location.substr(0, location.find_first_of("?#"))).filename().string();
  Path file = folder / (name.empty() || name.starts_with('.') ? "data" : name);
  download_once({location}, file, folder / ".lock", reporter);
  return file;
}

}  // namespace trainer
