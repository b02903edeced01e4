#include "tests/support/recorded.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "tests/support/paths.h"
#include "trainer/data/random.h"

namespace trainer::test {
namespace {

std::optional<Path> recording_target(const Path& name) {
  const std::optional<std::string> folder = environment_variable("TRAINER_RECORD_TO");
  return folder ? std::optional(*folder / name) : std::nullopt;
}

/// Rounds each floating-point number to the shortest decimal that round-trips as float32.
void round_to_float32(Json& value) {
  if (value.is_number_float()) value = std::stod(fmt::format("{}", value.get<float>()));
  if (!value.is_structured()) return;
  for (Json& inner : value) round_to_float32(inner);
}

std::string json_with_line_breaks(const Json& value, int depth, const std::string& indent) {
  if (depth == 0 || !value.is_structured() || value.empty()) return to_text(value);
  if (value.is_array() && !value.front().is_structured()) return to_text(value);
  std::string lines;
  for (const auto& [key, inner] : value.items()) {
    lines += fmt::format("{}\n{} {}{}", lines.empty() ? "" : ",", indent, value.is_object() ? to_text(key) + ":" : "",
                         json_with_line_breaks(inner, depth - 1, indent + " "));
  }
  return value.is_object() ? fmt::format("{{{}\n{}}}", lines, indent) : fmt::format("[{}\n{}]", lines, indent);
}

Json sketch_of(const torch::Tensor& tensor) {
  const torch::Tensor values = tensor.detach().to(torch::kFloat32).contiguous();
  Random random{1};
  double first = 0;
  double second = 0;
  for (const float value : std::span(values.const_data_ptr<float>(), static_cast<size_t>(values.numel()))) {
    const uint64_t signs = random.next();
    first += (signs & 1U) != 0 ? value : -value;
    second += (signs & 2U) != 0 ? value : -value;
  }
  const double length = std::sqrt(static_cast<double>(values.numel()));
  return Json::array({tensor.sizes().vec(), values.abs().max().item<double>(), first / length, second / length});
}

}  // namespace

Path recorded(const Path& name) { return Path(kSourceFolder) / "tests/reference/recorded" / name; }

void record(const Path& name, const Json& results, int depth) {
  const std::optional<Path> target = recording_target(name);
  if (!target) return;
  Json rounded = results;
  round_to_float32(rounded);
  write_file(*target, json_with_line_breaks(rounded, depth, "") + "\n");
}

void record_copy(const Path& name, const Path& original) {
  const std::optional<Path> target = recording_target(name);
  if (!target) return;
  create_folder(target->parent_path());
  std::filesystem::copy(original, *target, std::filesystem::copy_options::recursive);
}

Json sketches_of(const NamedTensors& tensors) {
  Json sketches = Json::object();
  for (const auto& [name, tensor] : tensors) sketches[name] = sketch_of(tensor);
  return sketches;
}

void check_close(const Json& ours, const Json& expected, double bound) {
  const Json our_values = ours.flatten();
  const Json expected_values = expected.flatten();
  CHECK(our_values.size() == expected_values.size());
  for (const auto& [pointer, value] : expected_values.items()) {
    CAPTURE(pointer);
    REQUIRE(our_values.contains(pointer));
    if (value.is_number()) {
      CHECK_THAT(our_values.at(pointer).get<double>(), WithinAbs(value.get<double>(), bound));
    } else {
      CHECK(to_text(our_values.at(pointer)) == to_text(value));
    }
  }
}

}  // namespace trainer::test
