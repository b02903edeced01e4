#include <torch/utils.h>

#include <format>

#include "registry/schema.h"
#include "tests/support/configs.h"
#include "tests/support/process.h"
#include "trainer/nn/activations.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/initializers.h"
#include "trainer/experiment/experiment.h"

namespace trainer::test {
namespace {

constexpr const char* kAllenNlpActivations = R"([
  {type: name} for name in ['linear', 'relu', 'relu6', 'tanh', 'sigmoid', 'log_sigmoid', 'selu', 'mish', 'swish',
    'softsign', 'tanhshrink', 'gelu', 'gelu_new', 'gelu_fast', 'elu', 'leaky_relu', 'softshrink', 'hardtanh',
    'softplus', 'prelu']] + [
  {type: 'elu', alpha: 0.3}, {type: 'leaky_relu', negative_slope: 0.2}, {type: 'softshrink', lambd: 2},
  {type: 'hardtanh', min_val: -2, max_val: 3}, {type: 'softplus', beta: 0.5, threshold: 2},
  {type: 'threshold', threshold: 1, value: -3}, {type: 'prelu', init: 0.6}])";

constexpr const char* kAllenNlpInitializers = R"([{shape: [12, 8]} + block for block in [
  {type: name} for name in ['normal', 'uniform', 'zero', 'eye', 'xavier_normal', 'xavier_uniform', 'orthogonal',
    'kaiming_normal', 'kaiming_uniform', 'uniform_unit_scaling']] + [
  {type: 'normal', mean: 1, std: 2}, {type: 'uniform', a: -2, b: 3}, {type: 'constant', val: 0.5},
  {type: 'xavier_normal', gain: 2, shape: [4, 3, 5]}, {type: 'xavier_uniform', gain: 2},
  {type: 'orthogonal', gain: 2, shape: [5, 9]}, {type: 'block_orthogonal', split_sizes: [6, 4], gain: 2},
  {type: 'kaiming_normal', a: 0.5, mode: 'fan_out', shape: [4, 3, 5]}, {type: 'kaiming_uniform', nonlinearity: 'tanh'},
  {type: 'uniform_unit_scaling', nonlinearity: 'relu', shape: [4, 3, 5]}, {type: 'sparse', sparsity: 0.3},
  {type: 'dirac', shape: [4, 3, 5]}, {type: 'lstm_hidden_bias', shape: [12]}]])";

void check_same_values(const torch::Tensor& ours, const Json& theirs) {
  const torch::Tensor expected = torch::tensor(theirs.get<std::vector<float>>());
  CHECK((ours.flatten() - expected).abs().max().item<double>() < 1e-5);
}

void check_activations(const Json& blocks, const Json& expected) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    CAPTURE(to_text(blocks[i]));
    check_same_values(build<Activation>(to_text(blocks[i]))->forward(torch::linspace(-7, 7, 57)), expected.at(i));
  }
}

/// With one seed, both versions of PyTorch draw the same numbers.
void check_initializers(Json blocks, const Json& expected) {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  for (size_t i = 0; i < blocks.size(); ++i) {
    CAPTURE(to_text(blocks[i]));
    const Parameter parameter{"p", torch::full(blocks[i]["shape"].get<std::vector<int64_t>>(), 9.0), {}, ""};
    blocks[i].erase("shape");
    torch::manual_seed(0);
    build<Initializer>(to_text(blocks[i]), store)->apply(parameter);
    check_same_values(parameter.tensor, expected.at(i));
  }
}

/// The schema also lists the options that get `ignored-key` or `unsupported`.
void check_options_are_known(const Json& block, const Json& options) {
  const Json& known = (block.contains("anyOf") ? block["anyOf"][0] : block).at("properties");
  Strings unknown = options;
  std::erase_if(unknown, [&](const std::string& option) { return known.contains(option); });
  CAPTURE(unknown);
  CHECK(unknown.empty());
}

template <class Base>
void check_types_are_known(const Json& whole_schema, const Json& types) {
  const Json& cases = whole_schema.at("$defs").at(schema::key_of(Base::kKind.name)).at("else").at("allOf");
  for (const auto& [type, options] : types.items()) {
    CAPTURE(Base::kKind.name, type);
    const auto ours = std::ranges::find_if(
        cases, [&](const Json& entry) { return entry["if"]["properties"]["type"]["const"] == type; });
    if (ours != cases.end()) {
      check_options_are_known(ours->at("then"), options);
    } else {
      const Diagnostic error = error_from([&] { std::ignore = options_from<Spec<Base>>(to_text({{"type", type}})); });
      CHECK(name_of(error.code) == "unsupported");
    }
  }
}

void check_names_are_known(const Json& kinds, const Json& blocks) {
  const Json ours = Json::parse(run_trainer({"schema"}, ".").out);
  check_types_are_known<Model>(ours, kinds.at("Model"));
  check_types_are_known<DatasetReader>(ours, kinds.at("DatasetReader"));
  check_types_are_known<Tokenizer>(ours, kinds.at("Tokenizer"));
  check_types_are_known<TokenIndexer>(ours, kinds.at("TokenIndexer"));
  check_types_are_known<VocabularySource>(ours, kinds.at("Vocabulary"));
  check_types_are_known<BatchSampler>(ours, kinds.at("BatchSampler"));
  check_types_are_known<TextFieldEmbedder>(ours, kinds.at("TextFieldEmbedder"));
  check_types_are_known<TokenEmbedder>(ours, kinds.at("TokenEmbedder"));
  check_types_are_known<Seq2SeqEncoder>(ours, kinds.at("Seq2SeqEncoder"));
  check_types_are_known<Seq2VecEncoder>(ours, kinds.at("Seq2VecEncoder"));
  check_types_are_known<Activation>(ours, kinds.at("Activation"));
  check_types_are_known<Initializer>(ours, kinds.at("Initializer"));
  check_types_are_known<Regularizer>(ours, kinds.at("Regularizer"));
  check_types_are_known<Optimizer>(ours, kinds.at("Optimizer"));
  check_types_are_known<Scheduler>(ours, kinds.at("LearningRateScheduler"));
  check_types_are_known<Callback>(ours, kinds.at("TrainerCallback"));

  const Json& top = ours.at("properties");
  check_options_are_known(ours, blocks.at("config"));
  for (const char* name : {"trainer", "data_loader"}) check_options_are_known(top.at(name), blocks.at(name));
  for (const char* name : {"checkpointer", "moving_average"}) {
    check_options_are_known(top.at("trainer").at("properties").at(name), blocks.at(name));
  }
}

}  // namespace

// One test, since AllenNLP is slow to import.
TEST_CASE("each type and option of AllenNLP is known, and activations and initializers give its values") {
  const Json activations = evaluate_jsonnet({"activations", kAllenNlpActivations});
  const Json initializers = evaluate_jsonnet({"initializers", kAllenNlpInitializers});
  const Scratch scratch;
  run_allennlp("allennlp_parts.py",
               {to_text({{"activations", activations}, {"initializers", initializers}}), scratch / "expected"});
  const Json expected = json_in(scratch / "expected");
  check_activations(activations, expected.at("activations"));
  check_initializers(initializers, expected.at("initializers"));
  check_names_are_known(expected.at("kinds"), expected.at("blocks"));
}

}  // namespace trainer::test
