#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/base/explanations.h"

namespace trainer::test {

TEST_CASE("every code has an explanation, and the manual has it and the errors that it replaces") {
  const std::string manual = text_of(Path(kSourceFolder) / "docs/diagnostics.md");
  for (const Code code : all_codes()) {
    const std::string name(name_of(code));
    CAPTURE(name);
    const Explanation explanation = explanation_of(code);
    CHECK_FALSE(explanation.cause.empty());
    CHECK_FALSE(explanation.remedy.empty());
    CHECK(occurrences(manual, "`" + name + "`") > 0);
    for (const std::string_view text : explanation.replaces) CHECK(occurrences(manual, text) > 0);
  }
}

TEST_CASE_METHOD(Workspace, "explain takes a code, or an error of PyTorch's") {
  CHECK(occurrences(run({"explain"}).out, "\n") == all_codes().size());
  CHECK_THAT(run({"explain", "unused-pretrained"}).out, ContainsSubstring("Cause: ") && ContainsSubstring("Remedy: ") &&
                                                            ContainsSubstring("Expected to have finished reduction"));
  CHECK_THAT(run({"explain", "finished reduction"}).out,
             ContainsSubstring("unused-parameters\n") && ContainsSubstring("disconnected-parameters\n"));
  CHECK(
      run({"explain", "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB"}).out.starts_with("out-of-memory\n"));
  CHECK(run({"explain", "are newly initialized: ['classifier.bias']"}).out.starts_with("unmatched-weights\n"));

  const Outcome unknown = run({"explain", "non-finit"});
  CHECK(unknown.status == 2);
  CHECK_THAT(unknown.err, ContainsSubstring("did you mean `non-finite`?"));
}

}  // namespace trainer::test
