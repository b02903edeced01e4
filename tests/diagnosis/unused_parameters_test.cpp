#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/experiment/archive.h"

namespace trainer::test {
namespace {

std::string with_policy(const std::string& policy) {
  return "'trainer.unused_parameters.pretrained': '" + policy + "',";
}

Strings extra_parameters() { return {"extra.linear.weight", "extra.linear.bias"}; }

}  // namespace

TEST_CASE_METHOD(Workspace, "an unused pooler is frozen, with one short note") {
  const std::string encoder = GENERATE("'cls_pooler'", "{type: 'bert_pooler', pretrained_model: 'bert'}");
  const Run result = train("bert", on_ranks(2) + "'model.seq2vec_encoder': " + encoder);
  const std::vector<Diagnostic> diagnostics = result.diagnostics();
  REQUIRE(codes_of(diagnostics) == Strings{"unused-pretrained"});
  CHECK(diagnostics[0].severity == Severity::note);
  CHECK(diagnostics[0].message == "the pretrained `transformer_model.pooler.dense` is unused, and is frozen");
  CHECK(diagnostics[0].parameters == Strings{kPoolerWeight, kPoolerBias});
  CHECK(diagnostics[0].config_path == "model.text_field_embedder.token_embedders.tokens");
  CHECK(diagnostics[0].span.line == 7);
  CHECK(occurrences(result.err, "unused-pretrained") == 1);
  // Not even weight decay has touched it.
  CHECK(result.weights()
            .at(kPoolerWeight)
            .equal(WeightsFile(path() / "bert/model.safetensors").view("pooler.dense.weight")));
}

TEST_CASE_METHOD(Workspace, "a pruned run and a kept one equal a frozen one") {
  const Run frozen = train("bert", on_ranks(2));
  CHECK(largest_difference(frozen.weights(), train("bert", on_ranks(2) + with_policy("keep")).weights()) == 0);

  const Run pruned = train("bert", on_ranks(2) + with_policy("prune"));
  CHECK_THAT(pruned.err, ContainsSubstring("is unused, and is pruned"));
  NamedTensors expected = frozen.weights();
  REQUIRE(expected.erase(kPoolerWeight) + expected.erase(kPoolerBias) == 2);
  CHECK(largest_difference(pruned.weights(), expected) == 0);
  CHECK_FALSE(WeightsFile("weights", Archive::read(pruned.archive()).weights).contains(kPoolerWeight));

  for (const char* use : {"evaluate", "predict"}) {
    const Outcome outcome = run({use, pruned.archive(), "validation.jsonl"});
    CHECK(outcome.status == 0);
    CHECK(outcome.out == run({use, frozen.archive(), "validation.jsonl"}).out);
  }
}

TEST_CASE_METHOD(Workspace, "pruning frees the memory") {
  write_tiny_bert(path() / "bert", {{"hidden_size", 4096}, {"num_hidden_layers", 0}});  // The pooler has 64 MiB.
  const auto memory = [&](const std::string& policy) {
    return train("bert", on_ranks(2) + with_policy(policy) + "'trainer.num_epochs': 1")
        .metrics()["training_worker_1_memory_MB"]
        .get<double>();
  };
  CHECK(memory("freeze") - memory("prune") > 48);
}

TEST_CASE_METHOD(Workspace, "an unused pooler can be an error, which the config can resolve in three ways") {
  const Run refused = train("bert", with_policy("error"), 3, {"--dry-run"});
  CHECK_THAT(refused.err, ContainsSubstring("error[unused-pretrained]") && ContainsSubstring("pooler.dense"));

  const std::string remedy =
      GENERATE("'trainer.no_grad': ['pooler']", "'trainer.unused_parameters.allow': ['pooler']",
               "'model.text_field_embedder.token_embedders.tokens.transformer_kwargs.add_pooling_layer': false");
  CHECK(train("bert", on_ranks(2) + with_policy("error") + remedy).diagnostics().empty());
}

TEST_CASE_METHOD(Workspace, "the probe judges by what happens, not by names") {
  const auto [overrides, status, code, severity,
              message] = GENERATE(table<std::string, int, std::string, Severity, std::string>({
      {"'model.oddity': 'leftover', 'model.pretrained': true", 0, "unused-pretrained", Severity::note, "is pruned"},
      {"'model.oddity': 'discarded', 'model.pretrained': true", 0, "unused-pretrained", Severity::note, "is frozen"},
      {"'model.oddity': 'evaluation_only', 'model.pretrained': true", 0, "unused-pretrained", Severity::note,
       "is frozen"},
      {"'model.oddity': 'leftover', 'model.pretrained': true, 'trainer.no_grad': ['extra']", 0, "unused-pretrained",
       Severity::note, "is pruned"},
      {"'model.oddity': 'leftover'", 0, "unused-parameters", Severity::warning,
       "`extra.linear` is unused, and is frozen"},
      {"'model.oddity': 'discarded'", 0, "disconnected-parameters", Severity::warning, "left out of the loss"},
      {"'model.oddity': 'detach', 'model.pretrained': true", 3, "disconnected-parameters", Severity::error,
       "receives no gradient"},
      {"'model.oddity': 'data'", 3, "disconnected-parameters", Severity::error, "receives no gradient"},
      {"'model.oddity': 'argmax'", 3, "disconnected-parameters", Severity::error, "receives no gradient"},
  }));
  const std::vector<Diagnostic> diagnostics =
      train("odd", on_ranks(2) + with_policy("prune") + overrides, status, {"--dry-run"}).diagnostics();
  REQUIRE(codes_of(diagnostics) == Strings{code});
  CHECK(diagnostics[0].severity == severity);
  CHECK(diagnostics[0].parameters == extra_parameters());
  CHECK_THAT(diagnostics[0].message, ContainsSubstring(message));
}

TEST_CASE_METHOD(Workspace, "a layer that stays out of the loss for an epoch stops the run") {
  const Diagnostic error = train("odd", on_ranks(2) + "'model.oddity': 'discarded'", 3).diagnostics().at(1);
  CHECK(error.code == Code::disconnected_parameters);
  CHECK_THAT(error.message, ContainsSubstring("a whole epoch"));
}

TEST_CASE_METHOD(Workspace, "a frozen layer that gets a gradient thaws, as if it had been kept") {
  add_rare_word(11);
  const std::string odd = "'model.oddity': 'conditional', 'model.pretrained': true,";
  const Run thawed = train("odd", odd + on_ranks(2) + GENERATE("", "'distributed.gradient_as_bucket_view': false"));
  REQUIRE(codes_of(thawed.diagnostics()) == Strings{"unused-pretrained", "thawed-parameters"});
  CHECK_THAT(thawed.diagnostics()[1].message, ContainsSubstring("step 3"));
  check_same_result(thawed, train("odd", odd + on_ranks(2) + with_policy("keep")));
  check_same_result(thawed, train("odd", odd + "'trainer.num_gradient_accumulation_steps': 2"));
}

TEST_CASE_METHOD(Workspace, "a cut that the first probe cannot see is still caught") {
  add_rare_word(11);
  const auto [overrides, message] = GENERATE(table<std::string, std::string>({
      {"'model.oddity': 'late_detach'", "receives no gradient"},
      {"'model.oddity': 'sparse_labels'", "no gradient in a whole epoch"},
      {"'model.oddity': 'one_phase', 'trainer.phases': [{name: 'rest', parameters: ['words', 'head']}]", "in no phase"},
  }));
  const Diagnostic error = train("odd", on_ranks(2) + overrides, 3).diagnostics().back();
  CHECK(error.parameters == extra_parameters());
  CHECK_THAT(error.message, ContainsSubstring(message));
}

TEST_CASE_METHOD(Workspace, "a model may toggle requires_grad in each phase") {
  const std::string common = R"('model.oddity': 'toggles', 'model.regularizer.regexes': [['.', 'l2']],
      'trainer.optimizer.parameter_groups': [[['extra'], {lr: 0.01}]],
      'trainer.phases': [{name: 'extra', parameters: ['extra']}, {name: 'rest', parameters: ['words', 'head']}],)";
  const Run ranks = train("odd", common + on_ranks(3));
  CHECK(ranks.diagnostics().empty());
  check_same_result(ranks, train("odd", common + "'trainer.num_gradient_accumulation_steps': 3"));
  CHECK(codes_of(train("odd", "'model.oddity': 'toggles'", 2).diagnostics()) == Strings{"missing-key"});
}

TEST_CASE_METHOD(Workspace, "a later use of a pruned layer is a clear error") {
  add_rare_word(11);

  const Run result =
      train("odd", on_ranks(2) + with_policy("prune") + "'model.pretrained': true, 'model.oddity': 'conditional'", 3);
  REQUIRE(codes_of(result.diagnostics()) == Strings{"unused-pretrained", "pruned-parameters"});
  CHECK_THAT(result.diagnostics()[1].message, ContainsSubstring("extra.linear"));
}

}  // namespace trainer::test
