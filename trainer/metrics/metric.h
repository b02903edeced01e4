#pragma once

#include <map>
#include <string>

#include "registry/json.h"

namespace trainer {

using Scores = std::map<std::string, double>;

/// State that each rank gathers by itself, and that is merged once an epoch. A metric never communicates.
class Metric {
 public:
  virtual ~Metric() = default;

  /// Has the same names whatever has been seen, so that they can be checked before training.
  [[nodiscard]] virtual Scores scores() const = 0;

  [[nodiscard]] virtual Json state() const = 0;
  /// Adds what another instance has seen, given its `state()`.
  virtual void merge(const Json& state) = 0;
  virtual void clear() = 0;
};

}  // namespace trainer
