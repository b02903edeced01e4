#include "trainer/text/vocabulary.h"

#include <fmt/format.h>

#include "tests/support/configs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/base/wording.h"
#include "trainer/io/tar.h"
#include "trainer/text/vocabulary_sources.h"

namespace trainer::test {
namespace {

/// Data with the words c, c, c, b, b, a and d, and the labels yes and no.
struct CountedWords : Scratch {
  RecordingReporter reporter;
  VocabularyCounter counter;

  CountedWords() {
    for (const char* word : {"a", "b", "c", "c", "b", "c", "d"}) counter.count("tokens", word, 1);
    for (const char* label : {"yes", "no"}) counter.count("labels", label, 1);
  }

  /// `options` can use the scratch folder as `here`.
  Vocabulary made_with(const std::string& options) {
    PretrainedStore store(reporter);
    const Config config({"test.jsonnet", fmt::format("local here = '{}'; {{{}}}", path().string(), options)});
    const auto source = read_config<Spec<VocabularySource>>(config, builtin_registry());
    std::ignore = config.take_findings();
    Vocabulary vocabulary = source.build()->make(counter, store);
    reporter.diagnose_all(config.take_findings());
    return vocabulary;
  }
};

}  // namespace

TEST_CASE("a vocabulary has AllenNLP's order and files") {
  VocabularyCounter counter;
  for (const char* word : {"b", "a\nz", "c", "c"}) counter.count("tokens", word, 1);
  counter.count("labels", "yes", 1);
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  Vocabulary built = build<VocabularySource>("{}")->make(counter, store);
  built.add_pretrained("pieces", {"x", "", "", "y"});

  const Files files = built.to_files();
  CHECK(files.at("tokens.txt").view() == "@@UNKNOWN@@\nc\nb\na@@NEWLINE@@z\n");
  CHECK(files.at("labels.txt").view() == "yes\n");
  CHECK(files.at("non_padded_namespaces.txt").view() == "*labels\n*tags\npieces\n");

  for (const Vocabulary& vocabulary : {built, Vocabulary::from_files(files, {})}) {
    CHECK(vocabulary.words("tokens") == Strings{"@@PADDING@@", "@@UNKNOWN@@", "c", "b", "a\nz"});
    CHECK(vocabulary.id_of("tokens", "unseen") == 1);
    CHECK(vocabulary.id_of("labels", "yes") == 0);
    CHECK_FALSE(vocabulary.id_of("labels", "no"));
    CHECK(vocabulary.id_of("pieces", "y") == 3);
  }
}

TEST_CASE_METHOD(CountedWords, "the vocabulary's options choose its words") {
  write("vectors.txt", "3 2\r\nz 1 2\r\nd 3 4\r\nb 5 6\r\n");
  const std::string vectors = "pretrained_files: {tokens: here + '/vectors.txt'}, ";
  const auto [options, words, labels] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"", "_ ? c b a d", "yes no"},
      {"min_count: {tokens: 2}", "_ ? c b", "yes no"},
      {"max_vocab_size: {tokens: 3}", "_ ? c b a", "yes no"},
      {"max_vocab_size: 1", "_ ? c", "yes"},
      {"tokens_to_add: {tokens: ['z', 'a'], labels: ['maybe']}", "_ ? c b a d z", "yes no maybe"},
      {"non_padded_namespaces: ['tokens']", "c b a d", "_ ? yes no"},
      {vectors + "min_count: {tokens: 3}", "_ ? c b d", "yes no"},
      {vectors + "only_include_pretrained_words: true", "_ ? b d", "yes no"},
      {vectors + "only_include_pretrained_words: true, min_count: {tokens: 2}", "_ ? b", "yes no"},
      {vectors + "min_pretrained_embeddings: {tokens: 1}", "_ ? c b a d z", "yes no"},
      {vectors + "min_pretrained_embeddings: {tokens: -1}, max_vocab_size: {tokens: 1}", "_ ? c z d b", "yes no"},
  }));
  CAPTURE(options);
  const Vocabulary vocabulary = made_with("padding_token: '_', oov_token: '?', " + options);
  CHECK(join(vocabulary.words("tokens"), " ") == words);
  CHECK(join(vocabulary.words("labels"), " ") == labels);
  CHECK(reporter.diagnostics.empty());
}

TEST_CASE_METHOD(CountedWords, "a saved vocabulary keeps its ids, from a folder or an archive") {
  Files members;
  for (const auto& [name, text] : {std::pair("tokens.txt", "@@UNKNOWN@@\r\nold\r\nb\r\n"),
                                   {"labels.txt", "no\n"},
                                   {Vocabulary::kPatternsFile, "*tags\n*labels\n"}}) {
    write(std::string("saved/") + name, text);
    members[std::string("vocabulary/") + name] = Blob(text);
  }
  write_tar(path() / "model.tar.gz", members);
  const std::string directory = GENERATE("directory: here + '/saved'", "directory: here + '/model.tar.gz'");

  const Vocabulary saved = made_with("type: 'from_files', " + directory);
  CHECK(saved.words("tokens") == Strings{"@@PADDING@@", "@@UNKNOWN@@", "old", "b"});
  CHECK(saved.words("labels") == Strings{"no"});
  const Vocabulary extended = made_with("type: 'extend', min_count: {tokens: 2}, " + directory);
  CHECK(extended.words("tokens") == Strings{"@@PADDING@@", "@@UNKNOWN@@", "old", "b", "c"});
  CHECK(extended.words("labels") == Strings{"no", "yes"});
}

TEST_CASE_METHOD(CountedWords, "a vocabulary can be empty, or a pretrained model's") {
  write_tiny_bert(path());
  CHECK(made_with("type: 'empty'").namespaces().empty());
  const Vocabulary alone = made_with("type: 'from_pretrained_transformer', model_name: here");
  CHECK(alone.id_of("tokens", "red") == 7);
  CHECK(alone.size("labels") == 0);
  const Vocabulary both = made_with("type: 'from_pretrained_transformer_and_instances', transformers: {pieces: here}");
  CHECK(both.words("pieces") == alone.words("tokens"));
  CHECK(both.words("labels") == Strings{"yes", "no"});
}

TEST_CASE_METHOD(CountedWords, "a wrong namespace or folder in the vocabulary's block is named") {
  CHECK(error_from([&] { made_with("min_count: {token: 2}"); }).help == "did you mean `tokens`?");
  CHECK_THAT(error_from([&] { made_with("type: 'from_files', directory: here"); }).message,
             ContainsSubstring("has no `non_padded_namespaces.txt`"));
  CHECK(error_from([] { Vocabulary().add("", "a"); }).code == Code::out_of_range);
}

}  // namespace trainer::test
