#pragma once

#include <sys/mman.h>

#include "tests/fuzz/target.h"
#include "trainer/base/wording.h"
#include "trainer/io/files.h"

namespace trainer::fuzz {

/// Several files in one input: each is its name, a line feed, its content and a form feed.
inline Files files_in(const std::string& bytes) {
  Files files;
  for (const std::string& part : split(bytes, '\f')) {
    const size_t end = part.find('\n');
    if (end != std::string::npos) files[part.substr(0, end)] = Blob(part.substr(end + 1));
  }
  return files;
}

/// The path of one file in memory, for code that takes a path.
inline const std::string& memory_file() {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  return path;
}

}  // namespace trainer::fuzz
