#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "trainer/io/tar.h"
#include "trainer/training/evaluation.h"
#include "trainer/training/stepper.h"

namespace trainer::test {

// The recorded run continues from an archive. Here its weights are copied into a model that is built the same way.
TEST_CASE("three epochs of a BERT classifier equal AllenNLP's recorded ones") {
  const Path oracle = test_data() / "oracle";
  const Path recorded = oracle / "cases/bert_cls_hf_adamw";
  const Scratch scratch;
  run_reference("allennlp_weights.py", {recorded / "start.tar.gz", scratch / "weights"});
  const WeightsFile weights(scratch / "weights");

  RecordingReporter reporter;
  Files bert;
  for (const char* name : {"config.json", "tokenizer.json", "tokenizer_config.json"}) {
    bert[name] = Blob::read(oracle / "models/bert" / name);
  }
  PretrainedStore store(reporter, {{"models/bert", bert}});
  Json value = evaluate_jsonnet(read_source(recorded / "continue.jsonnet"));
  value.erase("vocabulary");
  value["model"] = Json::parse(read_tar(recorded / "start.tar.gz").at("config.json").view()).at("model");
  for (const char* key : {"train_data_path", "validation_data_path"}) {
    value[key] = oracle / value[key].get<std::string>();
  }

  const Config config({"continue.json", to_text(value)});
  const auto experiment = read_config<Experiment>(config, builtin_registry());
  const Corpus corpus = Corpus::read(experiment, store, reporter);
  const Assignment assignment{config, experiment, corpus, store};
  Group group(torch::kCPU);
  Learner learner(assignment, group, reporter);
  load_state(state_of(*learner.model), weights);
  Stepper stepper(corpus.train, learner, group, reporter);

  const Json expected = json_in(recorded / "expected.json");
  CHECK(reporter.diagnostics.at(0).parameters == expected["unused_parameters"].get<Strings>());
  for (int64_t epoch = 0; const Json& metrics : expected["continue"]) {
    const BatchPlan plan = experiment.training_plan(corpus.train, epoch);
    EpochTotals totals(learner);
    for (size_t first = 0; first < plan.size(); ++first) totals.add(stepper.step(plan, first, epoch));
    Scores training = totals.scores();
    training.merge(collect_scores(*learner.model, group));
    const Dataset& held_out = corpus.validation.value();
    const Scores validation =
        evaluate(*learner.model, held_out, experiment.evaluation_plan(held_out), "validation", group, reporter);
    for (const std::string name : {"loss", "accuracy"}) {
      CHECK_THAT(training.at(name), WithinRel(metrics["training_" + name].get<double>(), 1e-4));
      CHECK_THAT(validation.at(name), WithinRel(metrics["validation_" + name].get<double>(), 1e-4));
    }
    ++epoch;
  }
}

}  // namespace trainer::test
