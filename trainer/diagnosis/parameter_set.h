#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/model_view.h"

namespace trainer {

/// The module that holds a parameter, or its own name if that is the model.
[[nodiscard]] inline std::string module_of(const std::string& parameter) {
  return parameter.substr(0, parameter.rfind('.'));
}

/// Some parameters of one component, grouped for a message.
struct ParameterSet {
  ParameterInfos members;
  /// The largest modules that hold members only, and members that have no such module. Dotted, from the model.
  std::vector<std::string> modules;

  /// "`pooler.dense`" or "`a`, `b`, `c` and 9 more", within the component.
  [[nodiscard]] std::string subject() const;
  /// The subject, followed by `singular` or `plural` to agree with it.
  [[nodiscard]] std::string clause(std::string_view singular, std::string_view plural) const {
    return subject() + " " + std::string(modules.size() == 1 ? singular : plural);
  }
  /// A list of regexes that matches the members.
  [[nodiscard]] std::string regexes() const;
  /// A diagnostic at the component, with the members' names and sizes.
  [[nodiscard]] Diagnostic diagnose(Code code, std::string message, Severity severity) const;
};

/// The parameters that are `chosen` among `all`, in one set for each component.
[[nodiscard]] std::vector<ParameterSet> group_by_component(const ParameterInfos& all, const std::vector<bool>& chosen);

}  // namespace trainer
