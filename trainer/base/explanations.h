#pragma once

#include <string_view>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// What `trainer explain` says about a code.
struct Explanation {
  std::string_view cause;
  std::string_view remedy;
  std::vector<std::string_view> replaces = {};  ///< Phrases of the matching PyTorch or AllenNLP errors.
};

[[nodiscard]] Explanation explanation_of(Code code);

}  // namespace trainer
