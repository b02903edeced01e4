#pragma once

// libtorch has a CHECK of its own, which aborts.
#include <c10/util/Logging.h>
#undef CHECK

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/json_codec.h"
#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

namespace trainer::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using Strings = std::vector<std::string>;

/// A temporary folder.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }
  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Path path_;
};

/// Sets an environment variable, or unsets it, for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

struct RecordingReporter final : Reporter {
  Strings lines;
  std::vector<Diagnostic> diagnostics;
  std::vector<Progress> updates;

  void say(const std::string& line) override { lines.push_back(line); }
  void diagnose(const Diagnostic& diagnostic) override { diagnostics.push_back(diagnostic); }
  void progress(const Progress& progress) override { updates.push_back(progress); }
};

[[nodiscard]] std::string text_of(const Path& file);
[[nodiscard]] Json json_in(const Path& file);
[[nodiscard]] std::vector<Json> json_lines(std::string_view text);
[[nodiscard]] size_t occurrences(std::string_view text, std::string_view part);

/// The one diagnostic that `action` throws.
[[nodiscard]] Diagnostic error_from(const std::function<void()>& action);
[[nodiscard]] Strings codes_of(const std::vector<Diagnostic>& diagnostics);

/// The folder that `TRAINER_TEST_DATA` names. Skips the test without it.
[[nodiscard]] Path test_data();

}  // namespace trainer::test
