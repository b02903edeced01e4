#include "trainer/report/html.h"

#include <fmt/format.h>

#include "trainer/base/escaping.h"

namespace trainer {

std::string html_text(std::string_view text) {
  std::string result;
  for (const char byte : escaped_lines(text)) {
    result += std::string_view("&<>\"'").find(byte) == std::string_view::npos ? std::string(1, byte)
                                                                              : fmt::format("&#{:d};", byte);
  }
  return result;
}

}  // namespace trainer
