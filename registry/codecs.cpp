#include "registry/codecs.h"

#include <fmt/format.h>

#include <cmath>

#include "trainer/base/json_codec.h"

namespace trainer {
namespace {

std::string described(const Json& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return fmt::format("a list of {}", value.size());
  return (value.is_string() ? "the string " : "") + to_text(value);
}

}  // namespace

bool Node::expect(bool holds, std::string_view expected) const {
  if (holds) return true;
  Diagnostic diagnostic = place.diagnose(
      Code::wrong_type, fmt::format("`{}` must be {}, but is {}", place.short_name(), expected, described(value)));
  if (value.is_string()) {
    const Json unquoted = try_parse_json(value.get<std::string>());
    if (unquoted.is_number() || unquoted.is_boolean()) {
      diagnostic.with_help("leave out the quotes; `std.parseJson` converts an environment variable");
    }
  }
  place.report(diagnostic);
  return false;
}

void read_scalar(const Node& node, bool& value) {
  if (node.expect(node.value.is_boolean() || node.value == 0 || node.value == 1, "true or false")) {
    value = node.value == true || node.value == 1;
  }
}

void read_scalar(const Node& node, int64_t& value) {
  constexpr double kLargestExact = 9007199254740992.0;  // Jsonnet's numbers are doubles.
  if (node.value.is_boolean()) {
    value = node.value == true ? 1 : 0;
    return;
  }
  const double number = node.value.is_number() ? node.value.get<double>() : NAN;
  if (!node.expect(std::trunc(number) == number, "an integer")) return;
  if (std::abs(number) <= kLargestExact) {
    value = static_cast<int64_t>(number);
  } else {
    node.place.report(
        node.place.diagnose(Code::out_of_range, fmt::format("`{}` is too large", node.place.short_name())));
  }
}

void read_scalar(const Node& node, double& value) {
  if (node.expect(node.value.is_number(), "a number")) value = node.value.get<double>();
}

void read_scalar(const Node& node, std::string& value) {
  if (node.expect(node.value.is_string(), "a string")) value = node.value.get<std::string>();
}

void read_scalar(const Node& node, Regex& value) {
  if (!node.expect(node.value.is_string(), "a regular expression")) return;
  try {
    value = Regex(node.value.get<std::string>(), node.place);
  } catch (const Error& error) {
    node.place.report(error.diagnostics().front());
  }
}
}  // namespace trainer
