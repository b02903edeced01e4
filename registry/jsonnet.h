#pragma once

#include <functional>
#include <map>
#include <string>

#include "trainer/base/diagnostic.h"
#include "trainer/base/json.h"

namespace trainer {

/// Jsonnet text, and the name under which messages show it. Imports are relative to the name's folder.
struct Source {
  std::string name;
  std::string text;
};

/// Throws `unreadable-file`.
[[nodiscard]] Source read_source(const std::string& file);

/// The span of `length` bytes at a position in `source`, with the text of its line.
[[nodiscard]] Span span_in(const Source& source, int line, int column, int length);

/// Gives the text to evaluate in place of an imported file.
using ImportFilter = std::function<std::string(const Source&)>;

/// Evaluates `source` with every environment variable as an extVar. Throws `invalid-config` with a location. It may
/// never return, so call it through `within_limits`.
[[nodiscard]] Json evaluate_jsonnet(const Source& source, const ImportFilter& filter = {});

}  // namespace trainer
