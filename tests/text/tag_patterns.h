#pragma once

#include "registry/regex.h"
#include "tests/support/scratch.h"
#include "trainer/base/wording.h"

namespace trainer::test {

/// A tag scheme with the types x and y, defined apart from the code under test.
struct TagPattern {
  std::string scheme;
  Strings tags;
  Regex pattern;

  [[nodiscard]] bool is_well_formed(const Strings& sequence) const { return pattern.matches(join(sequence, "")); }
};

[[nodiscard]] inline std::vector<TagPattern> tag_patterns() {
  return {
      {"BIO", {"O", "B-x", "I-x", "B-y", "I-y"}, Regex(R"(^(O|B-(.)(I-\2)*)+$)")},
      {"IOB1", {"O", "B-x", "I-x", "B-y", "I-y"}, Regex(R"(^(O|I-(.)([BI]-\2)*)+$)")},
      {"BIOUL", {"O", "B-x", "I-x", "L-x", "U-x", "B-y", "I-y", "L-y", "U-y"}, Regex(R"(^(O|U-.|B-(.)(I-\2)*L-\2)+$)")},
      {"BMES", {"B-x", "M-x", "E-x", "S-x", "B-y", "M-y", "E-y", "S-y"}, Regex(R"(^(S-.|B-(.)(M-\2)*E-\2)+$)")},
  };
}

}  // namespace trainer::test
