#include "trainer/run/memory_use.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace trainer {

Scores memory_of_ranks(Group& group) {
  constexpr double kMebibyte = 1024 * 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double reserved_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> reserved_pages >> resident_pages;
  const Json own = {resident_pages * getpagesize() / kMebibyte,
                    static_cast<double>(usage.ru_maxrss) * 1024 / kMebibyte};

  Scores memory;
  for (int rank = 0; const Json& sizes : group.gather(own)) {
    memory[fmt::format("training_worker_{}_memory_MB", rank)] = sizes.at(0);
    memory[fmt::format("peak_worker_{}_memory_MB", rank++)] = sizes.at(1);
  }
  return memory;
}

}  // namespace trainer
