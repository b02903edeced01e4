#pragma once

#include <string>
#include <string_view>

namespace trainer {

/// Escapes `text` for use in an element or in a quoted attribute.
[[nodiscard]] std::string html_text(std::string_view text);

}  // namespace trainer
