// Every model on the stand-in device: a CPU-backed fake of a GPU, from the plugin fixture `stand_in`.

#include "tests/kernels/devices.h"

namespace trainer::test {

TEST_CASE_METHOD(Devices, "the stand-in device rejects a model that leaves a tensor on the host") {
  std::ignore = train("odd", "'model.oddity': 'homebound'");
  CHECK_THAT(on_stand_in("odd", "'model.oddity': 'homebound',", 3).err,
             ContainsSubstring("mixes the stand-in device with the CPU"));
}

TEST_CASE_METHOD(Devices, "a BERT classifier and a CRF tagger train on the stand-in device as on the CPU") {
  for (const char* name : {"bert", "crf"}) check_equals_cpu(model(name));
}

TEST_CASE_METHOD(Devices, "each built-in model trains on the stand-in device as on the CPU", "[slow]") {
  for (const std::string& name : built_in_models()) check_equals_cpu(model(name));
}

TEST_CASE_METHOD(Devices, "a model of each plugin trains on the stand-in device as on the CPU") {
  check_equals_cpu(model("rewrite"));
  check_equals_cpu("example/config", std::string(kShortSgd) + "plugins: [], 'trainer.use_amp': false,",
                   {"--plugin", PluginWorkspace::example_plugin()});
  check_equals_cpu("configs/gallery/gan", "'trainer.num_epochs': 1, 'data_loader.batch_size': 40,");
}

TEST_CASE_METHOD(Devices, "the gallery's other models train on the stand-in device as on the CPU", "[slow]") {
  for (const std::string name :
       {"leftover_layer", "batchnorm_twice", "routed_experts", "layer_drop", "rare_head", "ignored_labels", "two_heads",
        "shared_layer", "late_unfreeze", "uneven_metrics", "drifting_centroid", "shard_sizes", "tied_weights",
        "frozen_teacher", "straight_through", "custom_function"}) {
    check_equals_cpu("configs/gallery/" + name, kShortSgd);
  }
}

TEST_CASE_METHOD(Devices, "the gallery's faults get their diagnoses on the stand-in device") {
  for (const auto& [name, code] : {std::pair("detached_decoder", "disconnected-parameters"),
                                   {"nan_loss", "non-finite"},
                                   {"nan_gradient", "non-finite"},
                                   {"in_place", "modified-in-place"},
                                   {"bad_row", "forward-failed"},
                                   {"huge_row", "out-of-memory"}}) {
    CHECK(codes_of(on_stand_in(std::string("configs/gallery/") + name, "", 3).diagnostics()) == Strings{code});
  }
}

TEST_CASE_METHOD(Devices, "a step of a BERT classifier or a CRF tagger has one host synchronization, plus decoding") {
  for (const char* name : {"bert", "crf"}) check_host_synchronizations(name);
}

TEST_CASE_METHOD(Devices, "each model's step has one host synchronization, apart from decoding", "[slow]") {
  for (const std::string& name : built_in_models()) check_host_synchronizations(name);
  check_host_synchronizations("rewrite");
}

TEST_CASE_METHOD(Devices, "a run on the stand-in device resumes and predicts") {
  const std::string plugin =
      fmt::format("plugins: ['{}'], 'trainer.cuda_device': 0,", PluginWorkspace::fixture("stand_in"));
  const std::string common = plugin + "'trainer.learning_rate_scheduler': null, 'trainer.optimizer': 'adam',";
  const Run first = train("bert", common + "'trainer.num_epochs': 1");
  const Run resumed = recover("bert", first.folder, common);
  check_identical_result(train("bert", common), resumed);
  const Outcome predicted = run({"predict", resumed.archive(), "validation.jsonl", "--cuda-device", "0", "--plugin",
                                 PluginWorkspace::fixture("stand_in")});
  INFO(predicted.err);
  CHECK(json_lines(predicted.out).size() == 14);
}

TEST_CASE_METHOD(Devices, "a BERT classifier and a CRF tagger reach nearly the same loss in bfloat16 as in float32") {
  for (const char* name : {"bert", "crf"}) check_bfloat16_loss(name);
}

TEST_CASE_METHOD(Devices, "each model reaches nearly the same loss in bfloat16 as in float32", "[slow]") {
  for (const std::string& name : built_in_models()) check_bfloat16_loss(name);
  check_bfloat16_loss("rewrite");
}

TEST_CASE_METHOD(Devices, "a run on the fast paths equals one on the plain paths") {
  const auto [name, overrides] = GENERATE(table<std::string, std::string>({{"bert", kNoDropout}, {"crf", ""}}));
  const std::string common = overrides + "'trainer.optimizer': {type: 'sgd', lr: 0.1}";
  const Run fast = train(model(name), common);
  const ScopedVariable plain("TRAINER_KERNELS", "plain");
  check_same_result(train(model(name), common), fast);
}

TEST_CASE_METHOD(Devices, "`tf32` without a GPU gets a warning") {
  CHECK_THAT(train("words", "'trainer.tf32': true, 'trainer.cuda_device': -1, 'trainer.deterministic': true").err,
             ContainsSubstring("`tf32` has no effect without a GPU"));
}

TEST_CASE_METHOD(Devices, "a device-side assert that shows only at the step's end is blamed on the step's rows") {
  add_rare_word(11);
  const Run result =
      on_stand_in("odd", "'model.oddity': 'device_assert', 'trainer.num_gradient_accumulation_steps': 2,", 3);
  CHECK(codes_of(result.diagnostics()) == Strings{"device-failed"});
  CHECK_THAT(result.err, ContainsSubstring("device-side assert triggered") && ContainsSubstring("lines 9-10") &&
                             ContainsSubstring("lines 11-12") && ContainsSubstring("CUDA_LAUNCH_BLOCKING=1"));
}

TEST_CASE_METHOD(Devices, "gradient checkpointing changes no result on a device with its own backward thread") {
  const std::string amp = GENERATE("", "'trainer.use_amp': true,");
  check_identical_result(on_stand_in("bert", amp), on_stand_in("bert", amp + kCheckpointing));
}

}  // namespace trainer::test
