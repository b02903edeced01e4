#pragma once

#include <string>
#include <string_view>

// Control characters in a user's text could move the cursor, forge a line or reorder what is shown. These are C0, DEL,
// C1, Unicode's line and paragraph separators, and its bidirectional overrides.
namespace trainer {

/// `text` with each control character escaped as in JSON: `\n`, `\u001b`.
[[nodiscard]] std::string escaped(std::string_view text);
/// Like `escaped`, but keeps line breaks.
[[nodiscard]] std::string escaped_lines(std::string_view text);

}  // namespace trainer
