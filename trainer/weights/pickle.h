#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace trainer {

/// A Python pickle, read as plain data: calls are recorded and never run. A malformed one is `invalid-weights`.
class Pickle {
 public:
  enum class Kind { other, integer, text, sequence, dictionary, global, call, reference };

  struct Value {
    Kind kind = Kind::other;
    int64_t number = 0;
    std::string_view text = {};    ///< Also the name of a global.
    std::string_view module = {};  ///< Of a global.
    /// A sequence's items; a call's function and arguments; or a reference's id. Each is an index for `at`.
    std::vector<size_t> items = {};
    std::vector<size_t> entries = {};  ///< Alternating keys and values, of a dictionary or of a call's result.
  };

  /// Consumes one pickle from the start of `bytes`, whose memory must outlive this object.
  explicit Pickle(std::string_view& bytes);

  [[nodiscard]] const Value& root() const { return values_[stack_.back()]; }
  [[nodiscard]] const Value& at(size_t index) const { return values_.at(index); }

 private:
  class Machine;

  std::vector<Value> values_;
  std::vector<size_t> stack_;
};

}  // namespace trainer
