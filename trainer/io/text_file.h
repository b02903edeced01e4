#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "trainer/base/api.h"
#include "trainer/base/diagnostic.h"
#include "trainer/base/json.h"
#include "trainer/io/files.h"

namespace trainer {

/// A file's text as UTF-8, with "\n" for every kind of line ending.
struct TRAINER_API TextFile {
  std::string name;
  std::string text;

  /// Accepts UTF-8 and UTF-16. Throws `invalid-data` for anything else, with the line number.
  [[nodiscard]] static TextFile decode(std::string name, std::string bytes);
  [[nodiscard]] static TextFile read(const Path& file) { return decode(file, std::string(Blob::read(file).view())); }

  /// Calls `visit(line, number)` for each line. Numbers start at 1.
  template <class Visitor>
  void for_each_line(const Visitor& visit) const {
    int number = 0;
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find('\n', start), text.size());
      visit(std::string_view(text).substr(start, end - start), ++number);
      start = end + 1;
    }
  }
};

/// Runs `action`. An `Error` from it that has no location gets this file and line.
void at_line(const std::string& file, int line, const std::function<void()>& action);

/// How deep JSON values and trees may nest.
inline constexpr size_t kDeepestNesting = 1000;

inline constexpr size_t kLongestLine = size_t{16} << 20U;

/// Throws `invalid-data` if `bytes` exceeds `kLongestLine`.
void check_line_length(size_t bytes, const std::string& file, int line);

/// Without spaces, tabs and line endings at either end.
[[nodiscard]] TRAINER_API std::string_view trimmed(std::string_view text);

/// Parses the JSON object that starts at `line` of `file`. Anything else throws `code`, with the location and cause.
[[nodiscard]] Json parse_json_object(std::string_view text, Code code, const std::string& file, int line = 1);

}  // namespace trainer
