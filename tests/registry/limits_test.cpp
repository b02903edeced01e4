#include "tests/support/configs.h"
#include "tests/support/paths.h"

namespace trainer::test {

TEST_CASE("a config that never ends is refused at a stated limit") {
  const std::vector<Diagnostic> found = findings_in({"a.jsonnet", "local f(x) = f(x + 1) tailstrict; f(0)"});
  REQUIRE(codes_of(found) == Strings{"invalid-config"});
  CHECK(found[0].span.file == "a.jsonnet");
  CHECK_THAT(found[0].message, ContainsSubstring("10 s, which is the limit"));
}

TEST_CASE("a config or an override that exhausts memory is refused at a stated limit") {
  const std::string doubling = "local f(s) = f(s + s) tailstrict; {a: f('x')}";
  for (const auto& found : {findings_in({"a.jsonnet", doubling}), findings_in({"a.jsonnet", "{}"}, {doubling})}) {
    REQUIRE(found.size() == 1);
    CHECK_THAT(found[0].message, ContainsSubstring("which is the limit"));
  }
  CHECK_THAT(error_from([] { std::ignore = read_source("/dev/zero"); }).message, ContainsSubstring("64 MiB"));
}

TEST_CASE("a number that is too large for its type is a config error") {
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"trainer.num_epochs", "1e19"},
      {"trainer.optimizer.lr", "1e39"},
      {"trainer.grad_clipping", "1e39"},
      {"trainer.num_gradient_accumulation_steps", "4294967297"},
      {"model.num_labels", "4294967299"},
      {"model.text_field_embedder.token_embedders.tokens.embedding_dim", "1e18"},
  }));
  CAPTURE(key);
  const std::vector<Diagnostic> found = findings_in(read_source(Path(kSourceFolder) / "tests/fixtures/words.jsonnet"),
                                                    {"{'" + key + "': " + value + "}"});
  REQUIRE(found.size() == 1);
  CHECK(found[0].severity == Severity::error);
  CHECK(found[0].config_path == key);
}

}  // namespace trainer::test
