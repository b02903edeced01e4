#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "trainer/base/render.h"
#include "trainer/base/reporter.h"

namespace trainer::fuzz {

/// Each target defines this. It may throw an `Error`; any other exception is a finding.
void fuzz_target(const std::string& bytes);

inline void expect(bool holds, const char* invariant) {
  if (holds) return;
  std::fprintf(stderr, "broken invariant: %s\n", invariant);
  std::abort();
}

/// Drops all messages.
class Silent final : public Reporter {
 public:
  void say(const std::string& /*line*/) override {}
  void diagnose(const Diagnostic& /*diagnostic*/) override {}
  void progress(const Progress& /*progress*/) override {}
};

}  // namespace trainer::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry, once a program.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    trainer::fuzz::fuzz_target({data, data + size});
  } catch (const trainer::Error& error) {
    trainer::fuzz::expect(error.exit_status() == 2, "bad input is the user's mistake");
    trainer::fuzz::expect(trainer::render(error.diagnostics().front()).find('\x1b') == std::string::npos,
                          "a message has no terminal escapes");
  }
  return 0;
}
