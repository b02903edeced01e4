#pragma once

#include <algorithm>
#include <cmath>

#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace trainer::test {

/// How far a result may be from the record, which another CPU may have made. See the README for the margins.
inline constexpr double kRecordTolerance = 1e-5;

/// A file or folder of `tests/compatibility`.
[[nodiscard]] inline Path released_path(const std::string& name) {
  return Path(kSourceFolder) / "tests/compatibility" / name;
}

/// Checks that `actual` has all that `recorded` has: real numbers up to rounding, and the rest exactly. An object
/// may have gained keys.
inline void check_matches_record(const Json& actual, const Json& recorded) {
  if (recorded.is_object()) {
    for (const auto& item : recorded.items()) {
      INFO("at " << item.key());
      REQUIRE(actual.contains(item.key()));
      check_matches_record(actual.at(item.key()), item.value());
    }
  } else if (recorded.is_array()) {
    REQUIRE(actual.is_array());
    REQUIRE(actual.size() == recorded.size());
    for (size_t i = 0; i < recorded.size(); ++i) {
      INFO("at " << i);
      check_matches_record(actual[i], recorded[i]);
    }
  } else if (recorded.is_number_float()) {
    const auto value = recorded.get<double>();
    CHECK_THAT(actual.get<double>(), WithinAbs(value, kRecordTolerance * std::max(1.0, std::abs(value))));
  } else {
    CHECK(to_text(actual) == to_text(recorded));
  }
}

/// A scratch copy of a fixture that a release wrote.
class ReleasedFixture : public Scratch {
 public:
  explicit ReleasedFixture(const std::string& name) {
    std::filesystem::copy(released_path(name), path(), std::filesystem::copy_options::recursive);
  }

  /// A result that the release recorded for this fixture.
  [[nodiscard]] Json expected(const std::string& key) const { return json_in(path() / "expected.json").at(key); }

  /// Runs the built `trainer` in the copy, and requires the exit `status`.
  [[nodiscard]] Outcome run(const Strings& arguments, int status = 0) const {
    Outcome outcome = run_trainer(arguments, path());
    INFO(outcome.err);
    REQUIRE(outcome.status == status);
    return outcome;
  }
};

}  // namespace trainer::test
