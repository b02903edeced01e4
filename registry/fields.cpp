#include "registry/fields.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>
#include <set>

#include "registry/wording.h"

namespace trainer {
namespace {

std::string described(const Json& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return std::format("a list of {}", value.size());
  return (value.is_string() ? "the string " : "") + to_text(value);
}

/// A list's item is "cuda_devices.0", not "0".
std::string short_name(const Place& place) {
  const Keys keys = split(place.path(), '.');
  auto first = keys.end() - 1;
  while (first != keys.begin() && std::isdigit(static_cast<unsigned char>((*first)[0])) != 0) --first;
  return join(Keys(first, keys.end()), ".");
}

std::string block_name(const Place& place) { return place.path().empty() ? "the config" : "`" + place.path() + "`"; }

}  // namespace

bool Node::expect(bool holds, std::string_view expected) const {
  if (holds) return true;
  Diagnostic diagnostic = place.diagnose(
      Code::wrong_type, std::format("`{}` must be {}, but is {}", short_name(place), expected, described(value)));
  if (value.is_string()) {
    const Json unquoted = Json::parse(value.get<std::string>(), nullptr, false);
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
        node.place.diagnose(Code::out_of_range, std::format("`{}` is too large", short_name(node.place))));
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

Field& Field::required() {
  required_ = true;
  return *this;
}

Field& Field::defaults_to(Json value) {
  default_ = std::move(value);
  required_ = false;
  return *this;
}

Field& Field::one_of(std::vector<std::string> choices) {
  choices_ = std::move(choices);
  return *this;
}

Field& Field::not_empty() {
  not_empty_ = true;
  return *this;
}

Field& Field::bounded(std::string wording, double bound, std::function<bool(double, double)> holds) {
  bounds_.push_back({std::move(wording), bound, std::move(holds)});
  return *this;
}

void Field::read(const Node& node) const {
  reader_(node);
  if (!node.place.is_valid()) return;  // One message a mistake.
  if (not_empty_ && (node.value.is_string() ? node.value.get<std::string>().empty() : node.value.empty())) {
    node.place.report(node.place.diagnose(Code::out_of_range, std::format("`{}` must not be empty", name_)));
  }
  check_range(node);
}

void Field::check_range(const Node& node) const {
  for (size_t i = 0; node.value.is_array() && i < node.value.size(); ++i) check_range(node[i]);
  const std::string name = short_name(node.place);
  for (const Bound& bound : bounds_) {
    if (!node.value.is_number() || bound.holds(node.value.get<double>(), bound.value)) continue;
    node.place.report(node.place.diagnose(
        Code::out_of_range,
        std::format("`{}` must be {} {}, but is {}", name, bound.wording, bound.value, to_text(node.value))));
  }
  if (choices_.empty() || !node.value.is_string()) return;
  const auto choice = node.value.get<std::string>();
  if (std::ranges::find(choices_, choice) != choices_.end()) return;
  node.place.report(node.place.diagnose(Code::out_of_range, std::format("`{}` cannot be `{}`", name, choice))
                        .with_help(suggest(choice, choices_, "choices")));
}

Field& Fields::custom(std::string name, std::string doc, Field::Reader reader) {
  return fields_.emplace_back(std::move(name), std::move(doc), std::move(reader));
}

void Fields::make_all_optional() {
  for (Field& field : fields_) field.required_ = false;
}

bool Fields::read(const Node& node) const {
  if (!node.expect(node.value.is_object(), "an object")) return false;
  std::vector<std::string> names;
  for (const Field& field : fields_) names.push_back(field.name_);

  std::map<std::string, std::string> misspelt;  // The name that was meant, and the key as written.
  for (const auto& [key, value] : node.value.items()) {
    if (std::ranges::find(names, key) != names.end()) continue;

    if (const auto meant = nearest(key, names)) misspelt[*meant] = key;
    node.place.report(
        (node.place / key)
            .diagnose(Code::unknown_key, std::format("{} has no option `{}`", block_name(node.place), key))
            .with_help(suggest(key, names, "options")));
  }

  for (const Field& field : fields_) {
    if (node.value.contains(field.name_)) {
      field.read(node[field.name_]);
    } else if (const auto key = misspelt.find(field.name_); key != misspelt.end()) {
      (node.place / field.name_).mark_misspelt();
      // A misspelt block can hide more mistakes, but a guess at a plain value would only add noise.
      if (node.value.at(key->second).is_object() && field.required_) field.read(node[key->second]);
    } else if (field.default_) {
      field.read({*field.default_, node.place / field.name_, node.registry});
    } else if (field.required_) {
      node.place.report(
          (node.place / field.name_)
              .diagnose(Code::missing_key, std::format("{} needs `{}`", block_name(node.place), field.name_))
              .with_note(std::format("`{}`: {}", field.name_, field.doc_)));
    }
  }
  return true;
}

}  // namespace trainer
