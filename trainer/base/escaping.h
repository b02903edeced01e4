#pragma once

#include <string>
#include <string_view>

// Control characters in a user's text could move the cursor, forge a line or reorder what is shown. These are C0, DEL,
// C1, Unicode's line and paragraph separators, and its bidirectional overrides.
namespace trainer {

/// With each control character written as in JSON: `\n`, `\u001b`.
[[nodiscard]] std::string escaped(std::string_view text);
/// The same, but line breaks stay.
[[nodiscard]] std::string escaped_lines(std::string_view text);

}  // namespace trainer
