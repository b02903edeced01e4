#pragma once

#include <string>
#include <vector>

#include "trainer/io/files.h"

namespace trainer {

/// Buckets of equal width, from `least` to `most`.
struct Histogram {
  double least = 0;
  double most = 0;
  double sum = 0;
  double sum_of_squares = 0;
  std::vector<double> counts;
};

/// A new file of TensorBoard's events in `folder`. Nothing is written before `flush`.
class EventFile {
 public:
  explicit EventFile(const Path& folder);

  void add(const std::string& tag, int64_t step, double value);
  void add(const std::string& tag, int64_t step, const Histogram& histogram);
  void flush();

 private:
  void add_event(int64_t step, const std::string& content);

  Path file_;
  std::string pending_;
};

}  // namespace trainer
