#pragma once

#include "trainer/nn/parameters.h"

namespace trainer {

/// An exponential moving average of the weights. Validation and the archive use it instead of the raw weights.
class MovingAverage {
 public:
  struct Options {
    std::string type = "exponential";
    double decay = 0.9999;
    double numerator = 1;
    double denominator = 10;

    void describe(Fields& field);
  };

  /// Starts at the parameters' values.
  MovingAverage(Options options, const Parameters& parameters);

  /// Call this after optimizer step `step`, counted from 1.
  void update(int64_t step) const;
  /// Exchanges the parameters' values with their averages. A second call undoes it.
  void exchange() const;

  [[nodiscard]] const NamedTensors& averages() const { return averages_; }

 private:
  Options options_;
  NamedTensors values_;
  NamedTensors averages_;
};

}  // namespace trainer
