#include "tests/kernels/devices.h"
#include "tests/support/gpus.h"
#include "trainer/kernels/autocast.h"
#include "trainer/kernels/choice.h"

namespace trainer::test {
namespace {

struct MixedPrecision : Devices {
  /// The stand-in device follows CUDA's autocast rules, which differ from the CPU's.
  void check_model(const std::string& name, const std::string& type) {
    CAPTURE(name, type);
    const double exact = on_stand_in(model(name)).metrics().at("training_loss");
    const Run rounded = on_stand_in(
        model(name),
        "'trainer.use_amp': 'auto', 'trainer.use_amp_in_validation': true, 'trainer.amp_dtype': '" + type + "',");
    CHECK(rounded.metrics().at("training_loss") != exact);
    CHECK_THAT(rounded.metrics().at("training_loss").get<double>(), WithinRel(exact, 0.05));
    const std::string input = json_in(rounded.folder / "config.json").at("validation_data_path");
    for (const char* device : {"0", "-1"}) {
      const Outcome predicted = run({"predict", rounded.archive(), input, "--cuda-device", device, "--use-amp",
                                     "--plugin", PluginWorkspace::fixture("stand_in")});
      INFO(predicted.err);
      CHECK(predicted.status == 0);
    }
  }

  [[nodiscard]] double evaluated_loss(const Run& trained, Strings flags = {}) const {
    flags.insert(flags.begin(), {"evaluate", trained.archive(), "validation.jsonl"});
    const Outcome outcome = run(flags);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return parse_json(outcome.out).at("loss");
  }
};

}  // namespace

TEST_CASE("joined weights equal those that autocast makes one by one, and so do their gradients") {
  const torch::Dtype type = GENERATE(torch::kBFloat16, torch::kFloat16);
  const auto pass = [&] {
    torch::manual_seed(1);
    const auto leaf = [](torch::IntArrayRef shape) { return torch::randn(shape).set_requires_grad(true); };
    const Tensors leaves = {leaf({3, 4}), leaf({5, 4}), leaf({3}), leaf({5})};
    const Autocast autocast(torch::kCPU, type);
    const Tensors joined = join_weights({{leaves[0], leaves[1]}, {leaves[2], leaves[3]}});
    CHECK((joined[0].scalar_type() == type) == fast_paths_are_on());
    const torch::Tensor output = torch::linear(torch::randn({2, 4}), joined[0], joined[1]);
    output.square().sum().backward();
    return Tensors{output, leaves[0].grad(), leaves[1].grad(), leaves[2].grad(), leaves[3].grad()};
  };
  const Tensors fast = pass();
  const PlainKernels plain;
  for (size_t i = 0; const torch::Tensor& expected : pass()) CHECK(fast[i++].equal(expected));
}

TEST_CASE_METHOD(MixedPrecision, "a BERT classifier and a CRF tagger train and predict under a GPU's autocast") {
  check_model("bert", "bfloat16");
  check_model("crf", "float16");
}

TEST_CASE_METHOD(MixedPrecision, "each model trains and predicts under a GPU's autocast", "[slow]") {
  const std::string type = GENERATE("bfloat16", "float16");
  for (const std::string& name : built_in_models()) check_model(name, type);
  check_model("rewrite", type);
}

TEST_CASE_METHOD(MixedPrecision, "`use_amp: 'auto'` is off on the CPU") {
  check_identical_result(train("words"), train("words", "'trainer.use_amp': 'auto'"));
}

TEST_CASE_METHOD(MixedPrecision, "`use_amp` picks bfloat16 if the GPU has it, and omitting it gives one note") {
  const FakeDriver ampere(/*major=*/8);
  CHECK(codes_of(on_stand_in("words").diagnostics()) == Strings{"mixed-precision"});
  CHECK(on_stand_in("words", "'trainer.use_amp': false,").diagnostics().empty());
  const Run chosen = on_stand_in("words", "'trainer.use_amp': 'auto',");
  CHECK(chosen.diagnostics().empty());
  CHECK_THAT(chosen.err, ContainsSubstring("1 GPU, bfloat16"));
  CHECK_FALSE(chosen.metrics().contains("training_loss_scale"));
}

TEST_CASE_METHOD(MixedPrecision, "a GPU without bfloat16 uses float16 with loss scaling, unless bfloat16 is forced") {
  const FakeDriver turing(/*major=*/7);
  CHECK(on_stand_in("words").diagnostics().empty());
  CHECK(on_stand_in("words", "'trainer.use_amp': true,").metrics().at("training_loss_scale") == 1024);
  CHECK_THAT(on_stand_in("words", "'trainer.use_amp': true, 'trainer.amp_dtype': 'bf16',").err,
             ContainsSubstring("the Fake GPU only emulates bfloat16"));
}

TEST_CASE_METHOD(MixedPrecision, "`evaluate` uses the precision of validation, unless a flag says otherwise") {
  const Run exact = train("bert", "'trainer.use_amp': true, 'trainer.num_epochs': 1");
  const Run rounded =
      train("bert", "'trainer.use_amp': true, 'trainer.use_amp_in_validation': true, 'trainer.num_epochs': 1");
  const double exact_loss = exact.metrics().at("validation_loss");
  const double rounded_loss = rounded.metrics().at("validation_loss");
  CHECK(exact_loss != rounded_loss);
  CHECK(evaluated_loss(exact) == exact_loss);
  CHECK(evaluated_loss(rounded) == rounded_loss);
  CHECK(evaluated_loss(rounded, {"--no-amp"}) == exact_loss);
  CHECK(evaluated_loss(exact, {"--use-amp"}) == rounded_loss);
  const double half_loss = evaluated_loss(exact, {"--amp-dtype", "float16"});
  CHECK((half_loss != exact_loss && half_loss != rounded_loss));
}

TEST_CASE_METHOD(MixedPrecision, "the options of mixed precision are checked") {
  const auto errors_for = [&](const std::string& option) {
    return run({"check", "words.jsonnet", "-o", "{" + option + "}"}).err;
  };
  CHECK_THAT(errors_for("'trainer.use_amp': 'yes'"), ContainsSubstring("must be true, false or 'auto'"));
  CHECK_THAT(errors_for("'trainer.amp_dtype': 'fp16'"),
             ContainsSubstring("`amp_dtype` has no effect without `use_amp`"));
  CHECK_THAT(errors_for("'trainer.use_amp_in_validation': true"), ContainsSubstring("has no effect without `use_amp`"));
}

}  // namespace trainer::test
