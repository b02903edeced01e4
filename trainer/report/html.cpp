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

std::string html_section(std::string_view heading, const std::string& body, std::string_view remark) {
  if (body.empty()) return "";
  return fmt::format("<section><h2>{} <small>{}</small></h2>\n{}</section>\n", heading, remark, body);
}

}  // namespace trainer
