#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trainer {

/// What a text's target is. A reader and a model each have the option `problem_type`, with the names of `transformers`.
enum class ProblemType : uint8_t { single_label, multi_label, regression };

[[nodiscard]] inline std::vector<std::string> problem_type_names() {
  return {"single_label_classification", "multi_label_classification", "regression"};
}

[[nodiscard]] inline std::string name_of(ProblemType type) { return problem_type_names()[static_cast<size_t>(type)]; }

/// Any other name gives `single_label`.
[[nodiscard]] inline ProblemType problem_type_named(const std::string& name) {
  if (name == name_of(ProblemType::multi_label)) return ProblemType::multi_label;
  return name == name_of(ProblemType::regression) ? ProblemType::regression : ProblemType::single_label;
}

/// The feature that holds the target: one id, any number of ids, or one real number.
[[nodiscard]] inline std::string target_field(ProblemType type) {
  if (type == ProblemType::multi_label) return "labels";
  return type == ProblemType::regression ? "score" : "label";
}

}  // namespace trainer
