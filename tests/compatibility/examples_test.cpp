// The examples of a release, compiled unchanged against today's headers.

#include <sstream>

#include "registry/regex.h"
#include "tests/compatibility/released.h"

namespace trainer::test {
namespace {

/// The first group of each line that matches.
Strings captured_in_lines(const std::string& text, const Regex& regex) {
  Strings found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (const Strings groups = regex.captures(line); !groups.empty()) found.push_back(groups.at(1));
  }
  return found;
}

}  // namespace

TEST_CASE_METHOD(Scratch, "the released plugin example keeps the contract") {
  // A plugin's name is that of its file, and the config asks for `custom_model`.
  const Path built = Path(kBinaryFolder).parent_path() / "tests/compatibility/v1_custom_model.so";
  const Strings command = {Path(kBinaryFolder) / "v1_custom_model_test",
                           released_path("v1/examples/custom_model/config.jsonnet"),
                           write("custom_model.so", text_of(built))};
  const Outcome outcome = Process(command, path()).wait();
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE_METHOD(Scratch, "the released own_loop example has its release's diagnostics, losses and exit status") {
  const std::string variant = GENERATE("plain", "detach");
  const Json recorded = json_in(released_path("v1/own_loop.json")).at(variant);
  Strings command = {Path(kBinaryFolder) / "v1_own_loop"};
  if (variant == "detach") command.emplace_back("--detach");
  const Outcome outcome = Process(command, path()).wait();
  INFO(variant << "\n" << outcome.err);

  CHECK(outcome.status == recorded.at("status").get<int>());
  CHECK(captured_in_lines(outcome.err, Regex(R"(^(\w+\[[a-z-]+\]))")) == recorded.at("diagnostics").get<Strings>());
  const Strings losses = captured_in_lines(outcome.err, Regex(R"(^epoch \d+ on 2 ranks: loss (\S+))"));
  REQUIRE(losses.size() == recorded.at("losses").size());
  for (size_t epoch = 0; epoch < losses.size(); ++epoch) {
    CAPTURE(epoch);
    // The example prints five decimals, and rounding can change the last by one.
    CHECK_THAT(std::stod(losses[epoch]), WithinAbs(recorded.at("losses").at(epoch).get<double>(), 1.5e-5));
  }
}

}  // namespace trainer::test
