#include "tests/support/configs.h"
#include "tests/support/paths.h"
#include "trainer/experiment/experiment.h"

namespace trainer::test {
namespace {

Source words_config() { return read_source(Path(kSourceFolder) / "tests/fixtures/words.jsonnet"); }

}  // namespace

TEST_CASE("each mistake gets one message, with its code, path and remedy") {
  const auto [overrides, code, path, text] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"'trainer.num_epoch': 1", "unknown-key", "trainer.num_epoch", "did you mean `num_epochs`?"},
      {"'trainer.optimizer': {type: 'sgd', learning_rate: 1}", "unknown-key", "trainer.optimizer.learning_rate",
       "did you mean `lr`?"},
      {"'trainer.optimizer': {tpye: 'sgd', lr: 1, momentum: 0}", "unknown-key", "trainer.optimizer.tpye",
       "did you mean `type`?"},
      {"'trainer.optimizer.parameter_groups': [[['a'], {momentun: 0}]]", "unknown-key",
       "trainer.optimizer.parameter_groups.0.1.momentun", "`momentum`"},
      {"'distribted.cuda_devices': [-1, -1]", "unknown-key", "distribted", "`distributed`"},
      {"data_loader: {batch_sise: 2}", "unknown-key", "data_loader.batch_sise", "`batch_size`"},
      {"'model.seq2vec_encoder.zzz': null", "unknown-key", "model.seq2vec_encoder.zzz", "`averaged`"},
      {"'model.type': 'basic_clasifier'", "unknown-type", "model.type", "`basic_classifier`"},
      {"'trainer.optimizer': 'lion'", "unknown-type", "trainer.optimizer.type", "`huggingface_adamw`"},
      {"'trainer.num_epochs': '3'", "wrong-type", "trainer.num_epochs", "leave out the quotes"},
      {"'trainer.num_epochs': 2.5", "wrong-type", "trainer.num_epochs", "an integer"},
      {"'trainer.num_epochs': null", "wrong-type", "trainer.num_epochs", "an integer"},
      {"'data_loader.shuffle': 'false'", "wrong-type", "data_loader.shuffle", "true or false"},
      {"'trainer.no_grad': 'bias'", "wrong-type", "trainer.no_grad", "a list"},
      {"'trainer.optimizer.parameter_groups': [['a', {}]]", "wrong-type", "trainer.optimizer.parameter_groups.0.0",
       "a list"},
      {"'distributed.cuda_devices': [1, 'x']", "wrong-type", "distributed.cuda_devices.1", "`cuda_devices.1`"},
      {"'trainer.optimizer': 'sgd'", "missing-key", "trainer.optimizer.lr", "The learning rate"},
      {"'model.seq2vec_encoder': {}", "missing-key", "model.seq2vec_encoder.type", "`cls_pooler`"},
      {"evaluate_on_test: true", "missing-key", "evaluate_on_test", "`test_data_path`"},
      {"data_loader: {}", "missing-key", "data_loader.batch_size", "`batch_sampler`"},
      {"'model.dropout': 1", "out-of-range", "model.dropout", "below 1"},
      {"'trainer.patience': 0", "out-of-range", "trainer.patience", "at least 1"},
      {"'trainer.grad_norm': -1", "out-of-range", "trainer.grad_norm", "above 0"},
      {"'trainer.validation_metric': 'accuracy'", "out-of-range", "trainer.validation_metric", "'+accuracy'"},
      {"'trainer.unused_parameters.pretrained': 'frieze'", "out-of-range", "trainer.unused_parameters.pretrained",
       "`freeze`"},
      {"'distributed.cuda_devices': []", "out-of-range", "distributed.cuda_devices", "empty"},
      {"'trainer.no_grad': ['a', '(']", "invalid-regex", "trainer.no_grad.1", "parenthesis"},
      {"'distributed.cuda_devices': [0, -1]", "conflicting-options", "distributed.cuda_devices.1", "all on the CPU"},
      {"'distributed.cuda_devices': [1, 1]", "conflicting-options", "distributed.cuda_devices.1", "twice"},
      {"distributed: {cuda_devices: [-1, -1], find_unused_parameters: true, ddp_accelerator: {find_unused_parameters: "
       "false}}",
       "conflicting-options", "distributed.find_unused_parameters", "ddp_accelerator"},
      {"distributed: {cuda_devices: [-1, -1], find_unused_parameters: false}, 'trainer.unused_parameters.pretrained': "
       "'keep'",
       "conflicting-options", "trainer.unused_parameters.pretrained", "`distributed.find_unused_parameters`"},
      {"'data_loader.shuffle': false, 'data_loader.batch_sampler': {type: 'bucket', batch_size: 2}",
       "conflicting-options", "data_loader.batch_size", "`batch_sampler`"},
      {"data_loader: {batch_sampler: {type: 'bucket', batch_size: 2, shuffle: false, padding_noise: 0.5}}",
       "conflicting-options", "data_loader.batch_sampler.padding_noise", "no effect"},
      {"plugins: ['galery']", "invalid-plugin", "plugins.0", "`gallery`"},
      {"plugins: ['absent/gallery']", "invalid-plugin", "plugins.0", "cannot be read"},
      {"'trainer.max_skipped_steps': 2", "conflicting-options", "trainer.max_skipped_steps", "no effect"},
      {"'trainer.phases': [{name: 'a', parameters: ['a']}, {name: 'a', parameters: ['b']}]", "conflicting-options",
       "trainer.phases.1.name", "twice"},
      {"'trainer.phases': [{name: 'a', parameters: ['a'], optimizer: 'adam'}]", "conflicting-options",
       "trainer.optimizer", "no effect"},
      {"validation_data_path: null, 'trainer.patience': 2", "conflicting-options", "trainer.patience", "no effect"},
      {"'trainer.learning_rate_scheduler': 'reduce_on_plateau'", "plateau-mode", "trainer.learning_rate_scheduler.mode",
       "'max'"},
  }));
  CAPTURE(overrides);
  std::vector<Diagnostic> findings = findings_in(words_config(), {"{" + overrides + "}"});
  std::erase_if(findings, [](const Diagnostic& finding) { return finding.code == Code::replaced_block; });
  REQUIRE(codes_of(findings) == Strings{code});
  CHECK(findings[0].config_path == path);
  CHECK(findings[0].span.line > 0);
  CHECK_THAT(to_text(findings[0]), ContainsSubstring(text));
}

TEST_CASE("a misspelt type does not hide the mistakes in its block") {
  const auto findings = findings_in(words_config(), {"{'model.dropout': 2, 'model.type': 'basic_clasifier'}"});
  CHECK(codes_of(findings) == Strings{"out-of-range", "unknown-type"});
}

TEST_CASE("a misspelt key neither hides nor triggers a check between options") {
  const auto codes = [](const std::string& overrides) { return codes_of(findings_in(words_config(), {overrides})); };
  CHECK(codes("{evaluate_on_test: true, zzz: 1}") == Strings{"missing-key", "unknown-key"});
  CHECK(codes("{evaluate_on_test: true, test_data_pth: 'a'}") == Strings{"unknown-key"});
}

TEST_CASE("AllenNLP's lenient values and its defaults are supported") {
  const Config config(
      words_config(),
      {"{'data_loader.shuffle': 0, 'trainer.patience': 'None', 'trainer.grad_norm': false, distributed: null}"});
  const auto experiment = read_config<Experiment>(config, builtin_registry());
  CHECK(config.take_findings().empty());
  CHECK_FALSE(experiment.data_loader.shuffle);
  CHECK_FALSE(experiment.trainer.patience);
  CHECK_FALSE(experiment.trainer.grad_norm);
  CHECK_FALSE(experiment.distributed);
  CHECK(experiment.trainer.validation_metric.at(0).name == "loss");
  CHECK(experiment.trainer.validation_metric.at(0).sign == -1);
}

TEST_CASE("the shipped configs have no findings") {
  const std::string name = GENERATE("quickstart", "banking77");
  CHECK(findings_in(read_source(Path(kSourceFolder) / "configs" / (name + ".jsonnet"))).empty());
}

}  // namespace trainer::test
