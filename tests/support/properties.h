#pragma once

#include <rapidcheck.h>

#include <sstream>

#include "tests/support/scratch.h"

namespace trainer::test {

/// Tries a rapidcheck property on the same `cases` in every run. A failure shows its smallest example.
template <class Property>
void check_property(const Property& property, int cases = 200) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(Property(property), rc::detail::TestMetadata(), parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  INFO(report.str());
  CHECK(result.template is<rc::detail::SuccessResult>());
}

/// Integers from `least` to `most` inclusive. Unlike `inRange`, it uses the full range from the first case on.
template <class Integer>
[[nodiscard]] rc::Gen<Integer> between(Integer least, Integer most) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Integer>(least, most + 1));
}

/// Texts of `least` to `most` of the `parts`.
[[nodiscard]] inline rc::Gen<std::string> text_from(const Strings& parts, size_t least = 0, size_t most = 12) {
  return rc::gen::exec([=] {
    std::string text;
    for (size_t count = *between(least, most); count > 0; --count) text += *rc::gen::elementOf(parts);
    return text;
  });
}

}  // namespace trainer::test
