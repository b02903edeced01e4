#include "trainer/report/html.h"

#include <format>

namespace trainer {

std::string html_text(std::string_view text) {
  std::string result;
  for (const char byte : text) {
    result += std::string_view("&<>\"'").find(byte) == std::string_view::npos ? std::string(1, byte)
                                                                              : std::format("&#{:d};", byte);
  }
  return result;
}

}  // namespace trainer
