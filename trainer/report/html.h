#pragma once

#include <string>
#include <string_view>

namespace trainer {

/// Escapes `text` for use in an element or in a quoted attribute.
[[nodiscard]] std::string html_text(std::string_view text);

/// A section with a heading and a remark beside it, or nothing if `body` is empty. All three are HTML.
[[nodiscard]] std::string html_section(std::string_view heading, const std::string& body, std::string_view remark = {});

}  // namespace trainer
