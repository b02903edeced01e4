#include <fmt/format.h>

#include "tests/support/configs.h"
#include "trainer/nn/embedders.h"

namespace trainer::test {
namespace {

/// The table, two wide, of an embedding of `words` whose `pretrained_file` has the text `vectors`.
torch::Tensor pretrained_table_of(const Strings& words, const std::string& vectors) {
  const Scratch scratch;
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  Vocabulary vocabulary;
  vocabulary.add_pretrained("tokens", words);
  const std::string block = fmt::format("{{type: 'embedding', embedding_dim: 2, pretrained_file: '{}'}}",
                                        scratch.write("vectors.txt", vectors));
  return build<TokenEmbedder>(block, BuildContext{vocabulary, store})->parameters().front().detach();
}

}  // namespace

TEST_CASE("a pretrained vector gets its word's id, even after a duplicate in the vocabulary") {
  const torch::Tensor vectors = pretrained_table_of({"red", "red", "blue"}, "red 1 2\nblue 3 4\n");
  CHECK(vectors[0].equal(torch::tensor({1.0F, 2.0F})));
  CHECK(vectors[2].equal(torch::tensor({3.0F, 4.0F})));
}

TEST_CASE("a pretrained vector that is not finite in float32 is an error") {
  const std::string number = GENERATE("nan", "inf", "1e39");
  const Diagnostic error = error_from([&] { std::ignore = pretrained_table_of({"red"}, "red 1 " + number + "\n"); });
  CHECK(error.code == Code::invalid_data);
  CHECK_THAT(error.message, ContainsSubstring("not made of finite numbers"));
}

}  // namespace trainer::test
