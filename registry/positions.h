#pragma once

#include <map>
#include <string>
#include <vector>

#include "registry/jsonnet.h"
#include "trainer/base/diagnostic.h"

namespace trainer {

/// The keys and list indices that lead to a value.
using Keys = std::vector<std::string>;
using Positions = std::map<Keys, Span>;

/// Where each key of the evaluated `source` is written, through imports, functions and inheritance.
/// A key whose origin is not certain (one made by `std.mergePatch`, say) is left out.
[[nodiscard]] Positions find_positions(const Source& source);

}  // namespace trainer
