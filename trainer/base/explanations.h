#pragma once

#include <string_view>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// What `trainer explain` says about a code.
struct Explanation {
  std::string_view cause;
  std::string_view remedy;
  std::vector<std::string_view> replaces = {};  ///< Words from the errors that one gets for it elsewhere.
};

[[nodiscard]] Explanation explanation_of(Code code);

}  // namespace trainer
