#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trainer/diagnosis/operations.h"

namespace trainer {

/// A cut in the autograd graph: values flow forward through it, but gradients do not flow back.
struct Cut {
  std::string how;            ///< "`detach`", "a no-grad region", ...
  int before = kNoParameter;  ///< The last parameter ahead of it.
  int after = kNoParameter;   ///< The first one behind it, if the loss does not come first.
  Span span = {};

  bool operator==(const Cut& other) const {
    return before == other.before && after == other.after && span.line == other.span.line && how == other.how &&
           span.file == other.span.file;
  }
};

/// Follows the parameters' values through all that this thread computes during the trace's lifetime.
class Trace {
 public:
  /// How one parameter affects a result.
  struct Influence {
    bool reaches = false;
    std::optional<Cut> cut;  ///< Set if every path to it has one.
  };

  /// For each parameter: absent, live, or the index of the cut that its values have passed.
  using Flows = std::vector<int>;

  explicit Trace(const std::vector<at::Tensor>& parameters, CallSiteFinder find_site = nullptr);

  void stop() { watch_.stop(); }

  /// For each parameter, whether an operation has read its values.
  [[nodiscard]] const std::vector<bool>& read() const { return read_; }
  [[nodiscard]] std::vector<Influence> influences_on(const at::Tensor& result);
  /// The same in two steps, for a caller that learns only later which results count.
  [[nodiscard]] Flows flows_into(const at::Tensor& result);
  [[nodiscard]] std::vector<Influence> influences_of(const std::vector<Flows>& results) const;

 private:
  struct Memory {
    Flows flows;
    std::map<const void*, Span> detached;  ///< The tensors that `detach` made of it, and where.
    std::optional<Span> last_detach;
  };

  void observe(const Operation& operation);
  /// `here` has the place for a cut at this use of `input`.
  [[nodiscard]] Flows flows_from(const at::Tensor& input, const Operation& operation, Cut here);
  void sever(Flows& flows, const Cut& cut);
  void pass_parameter(Flows& flows, int parameter, bool recorded);
  [[nodiscard]] int index_of(const Cut& cut);

  std::vector<bool> read_;
  std::vector<Cut> cuts_;
  ByStorage<Memory> memory_;
  Lineage lineage_;
  Span function_span_;  ///< Of the last Python function that began.
  OperationWatch watch_;
};

}  // namespace trainer
