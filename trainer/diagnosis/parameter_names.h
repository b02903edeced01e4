#pragma once

#include <string>
#include <vector>

#include "trainer/nn/parameters.h"

namespace trainer {

/// Some parameters of one component, as a message speaks of them.
struct ParameterSet {
  Parameters members;
  /// The largest modules that hold members only, and members that have no such module. Dotted, from the model.
  std::vector<std::string> modules;

  /// "`pooler.dense`" or "`a`, `b`, `c` and 9 more", within the component.
  [[nodiscard]] std::string subject() const;
  /// A list of regexes for the config that matches the members.
  [[nodiscard]] std::string regexes() const;
  /// A diagnostic at the component's block, with the members' names and sizes.
  [[nodiscard]] Diagnostic diagnose(Code code, std::string message, Severity severity) const;
};

/// The parameters that are `chosen` among `all`, in one set for each component.
[[nodiscard]] std::vector<ParameterSet> group_by_component(const Parameters& all, const std::vector<bool>& chosen);

}  // namespace trainer
