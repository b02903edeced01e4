#pragma once

#include <string>
#include <string_view>

namespace trainer {

/// Text that stays text, in an element or in a quoted attribute.
[[nodiscard]] std::string html_text(std::string_view text);

}  // namespace trainer
