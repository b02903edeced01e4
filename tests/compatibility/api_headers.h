#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "tests/support/scratch.h"

// Reads the library's headers as text. A header is named by its path from the repository's root.
namespace trainer::test::api {

using Names = std::set<std::string>;

inline constexpr std::array kStableHeaders = {"trainer/own_loop.h", "trainer/plugin.h", "trainer/predictor.h",
                                              "trainer/testing.h"};

[[nodiscard]] std::string source_text(const std::string& file);

/// The C++ tokens of `source`, without comments and `#include` lines. Each punctuation character is a token.
[[nodiscard]] Strings code_tokens(std::string_view source);

/// The headers of the project that `header` includes, directly or not, and `header` itself.
[[nodiscard]] Names included_headers(const std::string& header);
/// The same for all stable headers together. These are the headers that are installed.
[[nodiscard]] Names public_headers();

/// The names that are in `names` and not in `others`.
[[nodiscard]] Strings difference(const Names& names, const Names& others);

}  // namespace trainer::test::api
