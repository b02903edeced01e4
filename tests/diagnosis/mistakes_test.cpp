#include "tests/plugins/fixtures/habits_workspace.h"
#include "tests/support/tiny_bert.h"

namespace trainer::test {

TEST_CASE_METHOD(Habits, "a loss that gives no useful gradient is an error before step 1") {
  check_refused("bad_loss/no_weight", "invalid-loss",
                {"no batch has a loss with a positive weight", "`Output::weight`"});
  check_refused("bad_loss/vector", "invalid-loss", {"one real number, but is Float [4]"});
  check_refused("bad_loss/item", "invalid-loss", {"not connected to the autograd graph"});
  check_refused("bad_loss/one_class", "invalid-loss", {"0 in every batch"});
}

TEST_CASE_METHOD(Habits, "a batch whose loss is a constant zero gives the same result as on one process") {
  const Run ranks = show("bad_loss/zero");
  for (const Diagnostic& diagnostic : said(ranks)) CHECK(diagnostic.severity == Severity::note);
  check_same_result(show("bad_loss/zero", kAlone), ranks);
}

TEST_CASE_METHOD(Habits, "a label that is out of range names its row") {
  add_rare_word(11);
  const Run result = show("stray_label", "'data_loader.shuffle': false", 3);
  CHECK_THAT(result.err, ContainsSubstring("Target 7 is out of bounds") &&
                             ContainsSubstring("it fails for line 11 of `train.jsonl`"));
}

TEST_CASE_METHOD(Habits, "gradients that stay zero are named, with their operation") {
  for (const auto& [habit, module, cause] : {std::tuple("flat/round", "middle", "`round`, after `middle`"),
                                             {"flat/sign", "middle", "`sign`, after `middle`"},
                                             {"flat/relu", "middle", "`relu`, after `middle`"},
                                             {"lora/zeros", "adapter", "the other factor there is zero"}}) {
    const Run result = show(habit, "'model.regularizer': {regexes: [['middle|head', 'l2']]}");
    INFO(result.err);
    REQUIRE(codes_of(said(result)) == Strings{"zero-gradients"});
    CHECK_THAT(said(result).front().message,
               ContainsSubstring(fmt::format("`{}` has had gradients of exactly zero", module)));
    CHECK_THAT(result.err, ContainsSubstring(cause));
  }
  const Run allowed = show("flat/round", "'trainer.unused_parameters.allow': ['middle']");
  CHECK(said(allowed).empty());
  CHECK_THAT(run({"inspect", allowed.archive(), "--plugin", PluginWorkspace::fixture("habits")}).out,
             ContainsSubstring("stalled"));
}

TEST_CASE_METHOD(Habits, "all parameters upstream of one zero-gradient operation share one warning") {
  const Run result = show("flat/floor");
  REQUIRE(codes_of(said(result)) == Strings{"zero-gradients"});
  CHECK(said(result).front().parameters.size() == 3);
  CHECK_THAT(result.err, ContainsSubstring("`middle` has had gradients") &&
                             ContainsSubstring("has had zero gradients too") &&
                             ContainsSubstring("`floor`, after `middle`"));
}

TEST_CASE_METHOD(Habits, "probabilities that go into a loss on logits get a warning") {
  for (const auto& [variant, loss] : {std::pair("softmax", "cross_entropy_loss"),
                                      {"nll", "nll_loss"},
                                      {"sigmoid", "binary_cross_entropy_with_logits"}}) {
    const Run result = show(std::string("probabilities/") + variant, kAlone);
    CHECK(codes_of(said(result)) == Strings{"softmax-before-loss"});
    CHECK_THAT(result.err, ContainsSubstring(fmt::format("`{}` is given probabilities", loss)) &&
                               ContainsSubstring("after `head`"));
  }
  CHECK(said(show("probabilities/log", kAlone)).empty());
}

TEST_CASE_METHOD(Habits, "dropout that stays on in validation gets a warning") {
  const Run result = show("restless");
  CHECK(codes_of(said(result)) == Strings{"dropout-in-evaluation"});
  CHECK_THAT(result.err, ContainsSubstring("`dropout`, after `embedder"));
}

TEST_CASE_METHOD(Habits, "another model's tokenizer gets a warning") {
  write_tiny_bert(path() / "other");
  const std::string other = "'model.text_field_embedder.token_embedders.tokens.model_name': 'other',";
  CHECK(said(train("bert", other + "'trainer.num_epochs': 1")).empty());

  Strings pieces = split(text_of(path() / "other/vocab.txt"), '\n');
  std::swap(pieces.at(10), pieces.at(11));
  write("other/vocab.txt", join(pieces, "\n"));
  const Run result = train("bert", other + "'trainer.num_epochs': 1");
  CHECK(codes_of(said(result)) == Strings{"tokenizer-mismatch"});
  CHECK_THAT(result.err, ContainsSubstring(fmt::format("the id 10 is `{}` to the indexer, but `{}` to the model",
                                                       pieces.at(11), pieces.at(10))));
}

TEST_CASE_METHOD(Habits, "texts that are mostly unknown tokens get a warning") {
  std::string rows;
  for (int row = 0; row < 30; ++row) rows += to_text({{"text", "red κόκκινο πολύ ουρανός"}, {"label", "red"}}) + "\n";
  write("validation.jsonl", rows);
  for (const auto& [name, more] : {std::pair("bert", ""), {"words", "datasets_for_vocab_creation: ['train']"}}) {
    const std::vector<Diagnostic> warnings = said(train(name, more, 0, {"--dry-run"}));
    REQUIRE(codes_of(warnings) == Strings{"unknown-tokens"});
    CHECK(warnings.front().span.file == "validation.jsonl");
    if (name == std::string("words")) {
      CHECK(warnings.front().message.starts_with("75% of the tokens in the field `tokens`"));
    }
  }
}

TEST_CASE_METHOD(Habits, "models that only look like mistakes get no warning, and equal one process") {
  for (const char* habit : {"lora", "rezero", "simsiam", "quantizer", "in_batch_negatives", "token_mean"}) {
    check_healthy(habit, "'trainer.learning_rate_scheduler': {type: 'linear_with_warmup', warmup_steps: 3},");
  }
}

}  // namespace trainer::test
