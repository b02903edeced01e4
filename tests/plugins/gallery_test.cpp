#include <fmt/format.h>

#include <set>

#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/base/render.h"

namespace trainer::test {
namespace {

struct GalleryExample {
  std::string config;
  int status;
  Strings codes;
  Strings said;  ///< Parts of what the terminal shows.
};

constexpr const char* kRareBatch = "lines 42-49 of `configs/quickstart/train.csv`";

std::vector<GalleryExample> gallery_examples() {
  const std::string cut = "cut by `detach`, between `decoder.output` and `head`";
  return {
      {"unused_pooler", 0, {"unused-pretrained"}, {"pooler.dense` is unused"}},
      {"leftover_layer", 0, {"unused-parameters"}, {"`input_proj` is unused"}},
      {"detached_decoder",
       3,
       {"disconnected-parameters"},
       {"`decoder` affects the loss", cut, "detached_decoder.jsonnet:6:5"}},
      {"regularized_decoder", 3, {"disconnected-parameters"}, {cut}},
      {"detached_encoder", 3, {"unused-pretrained", "disconnected-parameters"}, {"`transformer_model.embeddings` and"}},
      {"gan", 0, {}, {}},
      {"batchnorm_twice", 0, {"stateful-forward"}, {"note[", "`norm.running_mean`", "average_buffers"}},
      {"routed_experts", 0, {"conditional-parameters"}, {"`expert_"}},
      {"layer_drop", 0, {"conditional-parameters"}, {"`layer_"}},
      {"rare_head", 0, {"unused-pretrained", "thawed-parameters"}, {"`rare_head` thaws in step 3"}},
      {"ignored_labels", 0, {}, {}},
      {"two_heads", 0, {"conditional-parameters"}, {"note[", "`head` and `other_head`"}},
      {"shared_layer", 0, {}, {}},
      {"late_unfreeze", 0, {"thawed-parameters"}, {"`encoder` thaws in step 16"}},
      {"uneven_metrics", 0, {}, {"macro_recall"}},
      {"unregistered_layer", 3, {"unregistered-state"}, {"[16, 16] goes into `addmm`, after `embedder"}},
      {"unsaved_mean", 3, {"stateful-forward", "archive-differs"}, {"they first differ at `sub`"}},
      {"weightless_loss", 3, {"invalid-loss"}, {"`Output::weight`"}},
      {"rounded_codes", 0, {"zero-gradients"}, {"`quantizer` has had", "at `round`, after `quantizer`"}},
      {"softmax_twice", 0, {"softmax-before-loss"}, {"from `softmax`, after `head`"}},
      {"moving_target",
       0,
       {"stateful-forward"},
       {"`target.bias` and `target.weight`", "move it to `Model::after_update`"}},
      {"exact_target", 0, {}, {}},
      {"drifting_centroid", 0, {"stateful-forward"}, {"warning[", "writes to `centroid`"}},
      {"rare_drift", 3, {"replicas-differ"}, {"`centroid` differs on rank 1 after step 15"}},
      {"shard_sizes", 3, {"ranks-disagree"}, {"`topics` is Float [10, 16] on rank 0, but Float [11, 16] on rank 1"}},
      {"nan_loss",
       3,
       {"non-finite"},
       {"loss is not finite in step 3", "at `div`, after `encoder`", "rank 1", kRareBatch}},
      {"nan_gradient",
       3,
       {"non-finite"},
       {"gradient is not finite in step 3", "of `sqrt`, after `encoder`", "rank 1", kRareBatch}},
      {"nan_skipped", 0, {"non-finite", "non-finite", "non-finite"}, {"warning[", "step 18", "all ranks skip"}},
      {"in_place", 3, {"modified-in-place"}, {"gradient of `sigmoid`, after `gate`", "overwritten by `mul_`"}},
      {"bad_row",
       3,
       {"forward-failed"},
       {"index out of range", "rank 1 was in the forward pass of step 3", kRareBatch}},
      {"huge_row", 3, {"out-of-memory"}, {"8 rows of up to 16 tokens", "at data_loader.batch_size", "rank 1"}},
      {"tied_weights", 0, {}, {}},
      {"frozen_teacher", 0, {}, {}},
      {"straight_through", 0, {}, {}},
      {"custom_function", 0, {}, {}},
  };
}

constexpr const char* kOneProcess = "distributed: null, 'trainer.num_gradient_accumulation_steps': 2,";

std::string with_flag(bool find_unused) {
  return fmt::format("'distributed.find_unused_parameters': {},", find_unused);
}

struct Gallery : Workspace {
  Gallery() { std::filesystem::create_directory_symlink(Path(kSourceFolder) / "configs", path() / "configs"); }

  Run show(const std::string& config, const std::string& overrides = "", int status = 0) {
    return train("configs/gallery/" + config, overrides, status);
  }

  void check_equals_one_process(const std::string& config) {
    CAPTURE(config);
    const std::string sgd = "{type: 'sgd', lr: 0.01, momentum: 0.9}";
    const std::string common =
        "'trainer.num_epochs': 2," +
        (config == "gan" ? fmt::format("'trainer.phases.0.optimizer': {0}, 'trainer.phases.1.optimizer': {0},", sgd)
                         : "'trainer.optimizer': " + sgd + ",");
    if (config != "batchnorm_twice") {
      check_same_result(show(config, common + kOneProcess), show(config, common));
      return;
    }
    // Its statistics see other batches, and so does the choice of the best epoch.
    const auto weights = [&](const std::string& more) {
      NamedTensors tensors = show(config, common + more + "validation_data_path: null").weights();
      REQUIRE(std::erase_if(tensors, [](const auto& entry) {
                return entry.first.starts_with("norm.running") || entry.first.ends_with("tracked");
              }) == 3);
      return tensors;
    };
    CHECK(largest_difference(weights(kOneProcess), weights("")) < 1e-5);
  }

  void check_gan_learns(bool find_unused) {
    const Run result = show("gan", with_flag(find_unused));
    CHECK(result.diagnostics().empty());
    const Json scores = parse_json(run({"evaluate", result.archive(), "configs/quickstart/train.csv"}).out);
    CHECK_THAT(scores["mean"].get<double>(), WithinAbs(2, 0.1));
    CHECK_THAT(scores["deviation"].get<double>(), WithinAbs(0.5, 0.1));
  }
};

}  // namespace

TEST_CASE("the gallery's tests cover each of its configs") {
  std::set<std::string> configs;
  for (const auto& entry : std::filesystem::directory_iterator(Path(kSourceFolder) / "configs/gallery")) {
    if (entry.path().extension() == ".jsonnet") configs.insert(entry.path().stem());
  }
  std::set<std::string> covered;
  for (const GalleryExample& example : gallery_examples()) covered.insert(example.config);
  CHECK(covered == configs);
}

TEST_CASE_METHOD(Gallery, "each case of the gallery gets its codes, names and exit status") {
  for (const GalleryExample& example : gallery_examples()) {
    CAPTURE(example.config);
    const Run result = show(example.config, "", example.status);
    CHECK(codes_of(result.diagnostics()) == example.codes);
    for (const std::string& part : example.said) CHECK_THAT(result.err, ContainsSubstring(part));
    for (const Diagnostic& diagnostic : result.diagnostics()) CHECK(occurrences(render(diagnostic), "\n") < 19);
    if (example.status != 0) {
      CHECK_FALSE(file_exists(result.folder / "best.safetensors"));
    } else if (example.config != "gan") {
      CHECK(result.metrics()["training_loss"] < json_in(result.folder / "metrics_epoch_0.json")["training_loss"]);
    }
  }
}

TEST_CASE_METHOD(Gallery, "phases, conditional and thawed parameters, BatchNorm and `after_update` equal one process") {
  for (const char* config : {"gan", "routed_experts", "rare_head", "batchnorm_twice", "exact_target"}) {
    check_equals_one_process(config);
  }
}

TEST_CASE_METHOD(Gallery, "each case of the gallery that trains equals one process", "[slow]") {
  for (const GalleryExample& example : gallery_examples()) {
    const bool depends_on_ranks = example.config == "moving_target" || example.config == "drifting_centroid";
    if (example.status == 0 && !depends_on_ranks) check_equals_one_process(example.config);
  }
}

TEST_CASE_METHOD(Gallery, "a cut is named before step 1 with either flag, and the decoder learns once it is fixed") {
  const std::string flag = with_flag(GENERATE(true, false));
  for (const auto& [cut, wording] : {std::pair("detach", "`detach`"),
                                     {"data", "`.data()`"},
                                     {"no_grad", "a no-grad region"},
                                     {"argmax", "`argmax`"},
                                     {"cast", "a cast to integers"}}) {
    const Run result = show("detached_decoder", flag + fmt::format("'model.cut': '{}'", cut), 3);
    CHECK(result.diagnostics().at(0).notes.at(0) ==
          fmt::format("the gradient is cut by {}, between `decoder.output` and `head`", wording));
    CHECK(json_in(result.folder / "meta.json")["started"] == false);
  }
  const std::string last_epoch = flag + "validation_data_path: null,";
  const Run fixed = show("detached_decoder", last_epoch + "'model.cut': 'none'");
  const Run declared = show("detached_decoder", last_epoch + "'trainer.no_grad': ['decoder']");
  CHECK((fixed.diagnostics().empty() && declared.diagnostics().empty()));
  CHECK(fixed.metrics()["training_accuracy"] > 0.9);
  CHECK_FALSE(
      fixed.weights().at("decoder.hidden.weight").allclose(declared.weights().at("decoder.hidden.weight"), 0, 0.01));
}

TEST_CASE_METHOD(Gallery, "the GAN learns its distribution with find_unused_parameters") { check_gan_learns(true); }

TEST_CASE_METHOD(Gallery, "the GAN learns its distribution without find_unused_parameters", "[slow]") {
  check_gan_learns(false);
}

TEST_CASE_METHOD(Gallery, "a phase trains its own parameters alone") {
  const auto weights = [&](double generator_rate) {
    return show("gan",
                fmt::format(
                    "'trainer.num_epochs': 1, 'trainer.phases.0.optimizer.lr': 0, 'trainer.phases.1.optimizer.lr': {}",
                    generator_rate))
        .weights();
  };
  const NamedTensors start = weights(0);
  for (const auto& [name, tensor] : weights(0.1)) {
    CHECK(tensor.equal(start.at(name)) == name.starts_with("discriminator"));
  }
}

TEST_CASE_METHOD(Gallery, "mistakes in the phases are named before step 1") {
  CHECK_THAT(show("gan", "'trainer.phases.1.name': 'generater'", 2).err,
             ContainsSubstring("[unknown-phase]") && ContainsSubstring("`generator`?"));
  CHECK_THAT(show("gan", "'trainer.phases.0.parameters': ['output']", 3).err,
             ContainsSubstring("`hidden` gets gradients, but is in no phase"));
  CHECK_THAT(
      show("gan", "'trainer.phases.0.parameters': ['.'], 'trainer.phases.1.parameters': ['^discriminator']", 3).err,
      ContainsSubstring("`generator` affects the loss but receives no gradient"));
}

TEST_CASE_METHOD(Gallery, "batch normalization's buffers are equal on all ranks if they are broadcast") {
  CHECK(show("batchnorm_twice", "'distributed.broadcast_buffers': true").metrics()["training_buffer_spread"] == 0);
  CHECK(show("batchnorm_twice", "'distributed.broadcast_buffers': false").metrics()["training_buffer_spread"] > 1e-4);
}

TEST_CASE_METHOD(Gallery, "a rare head that the probe froze ends as if it had been kept") {
  CHECK(largest_difference(show("rare_head").weights(),
                           show("rare_head", "'trainer.unused_parameters.pretrained': 'keep'").weights()) == 0);
}

TEST_CASE_METHOD(Gallery, "non-finite steps are skipped up to a limit, with or without clipping") {
  const std::string common = std::string("'trainer.on_non_finite': 'skip',") + GENERATE("", "'trainer.grad_norm': 1,");
  const Run skipped = show("nan_gradient", common);
  CHECK(skipped.metrics()["training_skipped_steps"] == 1);
  for (const auto& [name, tensor] : skipped.weights()) CHECK(tensor.isfinite().all().item<bool>());

  const Diagnostic error =
      show("nan_gradient", common + "'model.rare_word': 'my', 'trainer.max_skipped_steps': 4", 3).diagnostics().back();
  CHECK(error.severity == Severity::error);
  CHECK(error.notes.back() == "this epoch has already skipped 4 steps");
}

TEST_CASE_METHOD(Gallery, "replicas are compared as often as the config says") {
  CHECK_THAT(show("rare_drift", "'distributed.check_replicas_every': 4", 3).err, ContainsSubstring("after step 4"));
}

TEST_CASE_METHOD(Gallery, "no_grad holds although the model unfreezes") {
  const auto encoder = [&](const std::string& more) {
    return show("late_unfreeze", "validation_data_path: null, 'trainer.no_grad': ['^encoder']," + more)
        .weights()
        .at("encoder.weight");
  };
  CHECK(encoder("").equal(encoder("'trainer.num_epochs': 1")));
}

TEST_CASE_METHOD(Gallery, "the probe leaves no trace in a parameter that the forward pass writes to") {
  // With one batch of all rows, the centroid has moved once: by a tenth of the way to their mean.
  const auto centroid = [&](const std::string& more) {
    return show("drifting_centroid",
                "distributed: null, validation_data_path: null, 'data_loader.batch_size': 240, 'trainer.optimizer.lr': "
                "0," +
                    more)
        .weights()
        .at("centroid");
  };
  CHECK((centroid("'trainer.num_epochs': 1") * 1.9).allclose(centroid("'trainer.num_epochs': 2"), 1e-4, 1e-7));
}

TEST_CASE_METHOD(Gallery, "find_unused_parameters: false accepts parameters that the model has frozen") {
  CHECK(codes_of(show("late_unfreeze", with_flag(false)).diagnostics()) == Strings{"thawed-parameters"});
}

}  // namespace trainer::test
