#pragma once

#include <functional>
#include <string>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// Where in the model's source an operation runs. It comes from Python's stack frames, and is empty for a C++ model.
struct CallSite {
  Span span = {};
  std::string module = {};  ///< The innermost running submodule, dotted.
};

/// Gives the site of the operation that this thread is running. It may be null.
using CallSiteFinder = std::function<CallSite()>;

/// Points `diagnostic` at `span`, unless that is unknown.
inline void point_at(const Span& span, Diagnostic& diagnostic) {
  if (!span.file.empty()) diagnostic.span = span;
}

[[nodiscard]] inline Json span_to_json(const Span& span) {
  return {span.file, span.line, span.column, span.length, span.excerpt};
}

[[nodiscard]] inline Span span_from_json(const Json& json) { return {json[0], json[1], json[2], json[3], json[4]}; }

}  // namespace trainer
