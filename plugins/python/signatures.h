#pragma once

#include <memory>
#include <set>
#include <string>

#include "registry/registry.h"

namespace trainer::python {

/// Checks blocks against the signatures of Python constructors, in the JSON of `trainer_host/signatures.py`.
class Signatures {
 public:
  /// `catalog` has the `kinds` and the `blocks` that signatures refer to.
  explicit Signatures(Json catalog = {{"kinds", Json::object()}, {"blocks", Json::object()}});
  Signatures(const Signatures&) = delete;
  Signatures& operator=(const Signatures&) = delete;

  /// Declares the options of `signature`, except those in `taken`. This must outlive `fields`.
  void declare(const Json& signature, Fields& fields, const std::set<std::string>& taken = {}) const;

  [[nodiscard]] const Json& kinds() const { return catalog_.at("kinds"); }
  /// The types of all kinds, which can be checked and described, but not built.
  [[nodiscard]] const Registry& registry() const { return eager_; }

 private:
  /// In a `Lazy` block the code around it may supply any argument, so none is required.
  enum class Timing : uint8_t { eager, lazy };

  void declare(const Json& signature, Fields& fields, const std::set<std::string>& taken, Timing timing) const;
  void check(const Json& shape, const Node& node, Timing timing) const;
  void check_parts(const Json& shape, const Node& node, Timing timing) const;

  Json catalog_;
  Registry eager_;
  Registry lazy_;
};

}  // namespace trainer::python
