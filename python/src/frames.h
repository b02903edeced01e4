#pragma once

#include <torch/csrc/utils/pybind.h>

#include <string>
#include <vector>

#include "trainer/diagnosis/call_site.h"

// Source locations from Python's frames. The caller must hold the GIL, except when it calls a `CallSiteFinder`.
namespace trainer::python {

/// The expression that a frame is evaluating. Before Python 3.11, only its line.
[[nodiscard]] Span span_of_frame(pybind11::handle frame);

/// Adds the text of the span's line.
void add_excerpt(Span& span);

/// The finder returns the innermost frame whose file has none of the `hidden` prefixes, and the innermost running
/// module in `module_names` (keyed by `id`). It runs no Python code, since `torch.compile` would try to compile that.
[[nodiscard]] CallSiteFinder make_call_site_finder(std::vector<std::string> hidden,
                                                   std::unordered_map<uintptr_t, std::string> module_names);

}  // namespace trainer::python
