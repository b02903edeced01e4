// These need a GPU.

#include <torch/cuda.h>

#include <torch/csrc/autograd/autograd.h>

#include "tests/kernels/devices.h"
#include "tests/support/configs.h"
#include "tests/support/gpus.h"
#include "tests/support/tiny_bert.h"
#include "trainer/diagnosis/device_timer.h"
#include "trainer/diagnosis/operations.h"
#include "trainer/kernels/attention.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/parameters.h"

namespace trainer::test {
namespace {

constexpr const char* kOnGpu = "'trainer.cuda_device': 0,";

struct OnGpu : WithGpus, Devices {  // NOLINT(misc-multiple-inheritance)
  /// Heads of width 8 are the narrowest that flash attention takes.
  OnGpu() { write_tiny_bert(path() / "bert", {{"num_attention_heads", 2}}); }

  void check_model_in_16_bits(const std::string& name, const std::string& overrides) {
    CAPTURE(name, overrides);
    const Run rounded = train(model(name), kOnGpu + overrides + "'trainer.use_amp_in_validation': true");
    CHECK(std::isfinite(rounded.metrics().at("validation_loss").get<double>()));
    // cuDNN would warn in this log if an RNN's weights were not flattened.
    CHECK(text_of(rounded.folder / "out_worker0.log").empty());
  }
};

struct AttentionResult {
  torch::Tensor output;
  torch::Tensor gradient;
  Strings operations;
};

AttentionResult attend_on(const torch::Tensor& values, double dropout) {
  const torch::Tensor input = values.detach().set_requires_grad(true);
  const Packed projections{input, std::make_shared<const Layout>(std::vector<int64_t>{5, 1, 70, 24}, input.device())};
  AttentionResult result;
  {
    const OperationWatch watch([&](const Operation& operation) { result.operations.push_back(operation.name); });
    result.output = attend(projections, /*heads=*/2, dropout);
  }
  result.output.sin().sum().backward();
  return {result.output.detach().to(torch::kCPU, torch::kFloat32), input.grad().to(torch::kCPU, torch::kFloat32),
          result.operations};
}

}  // namespace

TEST_CASE_METHOD(WithGpus, "16-bit attention uses flash attention if the GPU supports it, and equals the CPU's",
                 "[gpu]") {
  torch::manual_seed(1);
  const torch::Tensor values = torch::randn({100, 3L * 2 * 32}).to(torch::kFloat16);
  const AttentionResult exact = attend_on(values.to(torch::kFloat32), 0);
  const AttentionResult rounded = attend_on(values.cuda(), 0);
  CHECK(std::ranges::count(rounded.operations, "_flash_attention_forward") == (has_bfloat16() ? 1 : 0));
  CHECK(rounded.output.allclose(exact.output, 0.01, 0.01));
  CHECK(rounded.gradient.allclose(exact.gradient, 0.01, 0.01));

  // Dropout follows the seed, and leaves the mean as it is.
  const auto dropped = [&](uint64_t seed) {
    torch::manual_seed(seed);
    return attend_on(values.cuda(), 0.2).output;
  };
  CHECK(dropped(1).equal(dropped(1)));
  CHECK_FALSE(dropped(1).equal(dropped(2)));
  torch::Tensor mean = torch::zeros_like(exact.output);
  for (uint64_t seed = 0; seed < 200; ++seed) mean += dropped(seed) / 200;
  CHECK((mean - exact.output).abs().mean().item<double>() < 0.02);
}

TEST_CASE_METHOD(WithGpus, "GPU timing measures the kernels' execution, not their launch", "[gpu]") {
  const torch::Tensor matrix = torch::ones({8192, 8192}, torch::kCUDA);
  const auto multiply = [&] { std::ignore = matrix.matmul(matrix); };
  multiply();
  torch::cuda::synchronize();
  Duration on_gpu;
  const double launching = time_on(torch::kCPU, [&] { on_gpu = time_on(matrix.device(), multiply); })();
  CHECK(on_gpu() > 2 * launching);
}

TEST_CASE_METHOD(OnGpu, "a GPU trains and predicts as the CPU does, and nearly so in 16 bits", "[gpu]") {
  const std::string gpu = std::string(kNoDropout) + kOnGpu;
  const Run exact = train("bert", std::string(kNoDropout) + "'trainer.cuda_device': -1");
  check_same_result(exact, train("bert", gpu));
  for (const char* amp : {"'trainer.use_amp': 'auto'", "'trainer.use_amp': true, 'trainer.amp_dtype': 'float16'"}) {
    CHECK_THAT(train("bert", gpu + amp).metrics().at("training_loss").get<double>(),
               WithinRel(exact.metrics().at("training_loss").get<double>(), 0.05));
  }
  const auto loss = [&](const char* precision) {
    return parse_json(run({"evaluate", exact.archive(), "validation.jsonl", "--cuda-device", "0", precision}).out)
        .at("loss")
        .get<double>();
  };
  CHECK_THAT(loss("--no-amp"), WithinAbs(exact.metrics().at("best_validation_loss").get<double>(), 1e-5));
  CHECK_THAT(loss("--use-amp"), WithinRel(loss("--no-amp"), 0.05));
}

TEST_CASE_METHOD(OnGpu, "each model trains on a GPU with `use_amp: 'auto'`", "[gpu]") {
  for (const std::string& name : built_in_models()) check_model_in_16_bits(name, "'trainer.use_amp': 'auto',");
  check_model_in_16_bits("rewrite", "'trainer.use_amp': 'auto',");
}

TEST_CASE_METHOD(OnGpu, "with `deterministic`, each built-in model's run on a GPU is reproducible", "[gpu]") {
  const std::string overrides = std::string(kOnGpu) + "'trainer.deterministic': true";
  for (const std::string& name : built_in_models()) {
    CAPTURE(name);
    check_identical_result(train(model(name), overrides), train(model(name), overrides));
  }
}

TEST_CASE_METHOD(OnGpu, "gradient checkpointing replays the dropout masks on a GPU, in flash attention too", "[gpu]") {
  const std::string common =
      std::string(kOnGpu) + "'trainer.deterministic': true," + GENERATE("", "'trainer.use_amp': true,");
  check_identical_result(train("bert", common), train("bert", common + kCheckpointing));
}

TEST_CASE_METHOD(OnGpu, "a device-side assert is blamed on its rows", "[gpu]") {
  add_rare_word(11);
  const Run result = train("odd", std::string(kOnGpu) + "'model.oddity': 'device_assert'", 3);
  CHECK_THAT(result.err, ContainsSubstring("device-failed") && ContainsSubstring("lines 11-12"));
}

TEST_CASE_METHOD(WithGpus, "an RNN in evaluation mode passes gradients on a GPU", "[gpu]") {
  RecordingReporter reporter;
  PretrainedStore pretrained(reporter);
  const Vocabulary vocabulary;
  const auto encoder = build<Seq2SeqEncoder>("{type: 'lstm', hidden_size: 4, num_layers: 2, bidirectional: true}",
                                             Width{3, {}}, BuildContext{vocabulary, pretrained});
  encoder->eval();
  const torch::Tensor values = torch::randn({7, 3});
  const auto gradient_on = [&](torch::Device device) {
    move_to(*encoder, device);
    const torch::Tensor input = values.to(device).detach().set_requires_grad(true);
    const Packed states = encoder->forward({input, std::make_shared<const Layout>(std::vector<int64_t>{5, 2}, device)});
    return torch::autograd::grad({states.values.sum()}, {input}).front().cpu();
  };
  const torch::Tensor expected = gradient_on(torch::kCPU);
  CHECK(gradient_on({torch::kCUDA, 0}).allclose(expected, 0.01, 0.001));  // cuDNN may use TF32 here.
}

}  // namespace trainer::test
