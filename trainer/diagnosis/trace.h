#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/diagnosis/operations.h"

namespace trainer {

/// A place where values flow on and gradients do not flow back.
struct Cut {
  std::string how;            ///< "`detach`", "a no-grad region", ...
  int before = kNoParameter;  ///< The last parameter ahead of it.
  int after = kNoParameter;   ///< The first one behind it, if the loss does not come first.

  bool operator==(const Cut&) const = default;
};

/// Follows the parameters' values through all that this thread computes while the trace lives.
class Trace {
 public:
  /// How one parameter affects a result.
  struct Influence {
    bool reaches = false;
    std::optional<Cut> cut;  ///< Set if every path to it has one.
  };

  explicit Trace(const std::vector<at::Tensor>& parameters);

  /// For each parameter, whether an operation has read its values.
  [[nodiscard]] const std::vector<bool>& read() const { return read_; }
  [[nodiscard]] std::vector<Influence> influences_on(const at::Tensor& result);

 private:
  /// For each parameter: `kAbsent`, `kLive`, or the index of the cut that its values have passed.
  using Flows = std::vector<int>;

  struct Memory {
    Flows flows;
    bool detached = false;
  };

  void observe(const Operation& operation);
  [[nodiscard]] Flows flows_from(const at::Tensor& input, bool recorded);
  void sever(Flows& flows, const std::string& how, int before);
  void pass_parameter(Flows& flows, int parameter, bool recorded);
  [[nodiscard]] int index_of(const Cut& cut);

  std::vector<bool> read_;
  std::vector<Cut> cuts_;
  ByStorage<Memory> memory_;
  Lineage lineage_;
  OperationWatch watch_;
};

}  // namespace trainer
