#include "tests/support/scratch.h"

#include <cstdlib>

#include "trainer/base/wording.h"

namespace trainer::test {
namespace {

void set_variable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "trainer-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  write_file(path_ / name, content);
  return path_ / name;
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name), before_(environment_variable(name)) {
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, before_); }

std::string text_of(const Path& file) { return std::string(Blob::read(file).view()); }

Json json_in(const Path& file) { return parse_json(text_of(file)); }

std::vector<Json> json_lines(std::string_view text) {
  std::vector<Json> values;
  for (const std::string& line : split(text, '\n')) {
    if (!line.empty()) values.push_back(parse_json(line));
  }
  return values;
}

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

Diagnostic error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    INFO(to_text(error.diagnostics(), 2));
    REQUIRE(error.diagnostics().size() == 1);
    return error.diagnostics().front();
  }
  FAIL("no error was thrown");
  return {};
}

Strings codes_of(const std::vector<Diagnostic>& diagnostics) {
  Strings codes;
  for (const Diagnostic& diagnostic : diagnostics) codes.emplace_back(name_of(diagnostic.code));
  return codes;
}

Path test_data() {
  const std::string folder = environment_variable("TRAINER_TEST_DATA").value_or("");
  if (folder.empty()) SKIP("TRAINER_TEST_DATA is not set");
  return std::filesystem::absolute(folder);
}

}  // namespace trainer::test
