#include <fmt/format.h>
#include <torch/nn/modules/linear.h>

#include <csignal>

#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/own_loop.h"

namespace trainer::test {
namespace {

/// Trains a config's model with `train` and with a custom loop, both with the optimizer that `run_own_loop` has.
struct OwnLoopWorkspace : Workspace {
  OwnLoopWorkspace() { std::filesystem::create_directory_symlink(Path(kSourceFolder) / "configs", path() / "configs"); }

  static std::string like_own_loop(const std::string& config) {
    const std::string sgd = "{type: 'sgd', lr: 0.01, momentum: 0.9}";
    return "validation_data_path: null, 'trainer.num_epochs': 2, 'trainer.learning_rate_scheduler': null," +
           (config.ends_with("gan")
                ? fmt::format("'trainer.phases.0.optimizer': {0}, 'trainer.phases.1.optimizer': {0},", sgd)
                : "'trainer.optimizer': " + sgd + ",");
  }

  static Strings own_command(const std::string& config, const std::string& overrides, const std::string& calls) {
    return command({"own-loop", config + ".jsonnet", "{" + overrides + "}", calls});
  }

  /// Returns what the terminal shows.
  std::string own_loop(const std::string& config, const std::string& overrides, int status = 0,  // NOLINT
                       const std::string& calls = "batches") const {
    const Outcome outcome = Process(own_command(config, overrides, calls), path()).wait();
    INFO(outcome.err);
    REQUIRE(outcome.status == status);
    return outcome.err;
  }

  void check_same_outcome(const std::string& config, const std::string& more, int status, const std::string& calls) {
    CAPTURE(config, more, calls);
    const std::string overrides = like_own_loop(config) + more;
    const Run configured = train(config, overrides, status);
    const std::string shown = own_loop(config, overrides, status, calls);
    size_t expected = 0;
    for (const Diagnostic& diagnostic : configured.diagnostics()) {
      if (diagnostic.code == Code::replaced_block) continue;  // It is about the overrides.
      ++expected;
      CHECK_THAT(shown, ContainsSubstring(fmt::format("{}[{}]: {}\n", name_of(diagnostic.severity),
                                                      name_of(diagnostic.code), diagnostic.message)));
      if (diagnostic.code == Code::disconnected_parameters && !diagnostic.notes.empty()) {
        CHECK_THAT(shown, ContainsSubstring(diagnostic.notes.front()));
      }
    }
    CHECK(occurrences(shown, "]: ") == expected);
    CHECK_THAT(shown, !ContainsSubstring("`trainer."));
    if (status != 0) return;
    CHECK(largest_difference(configured.weights(), read_safetensors(Blob::read(path() / "own.safetensors"))) < 1e-6);
  }
};

struct TwoLayers : torch::nn::Module {
  torch::nn::Linear body = register_module("body", torch::nn::Linear(2, 1));
  torch::nn::Linear pooler = register_module("pooler", torch::nn::Linear(2, 2));
  ParallelTraining::LossOf loss_of = [this](size_t index) {
    return body(torch::full({2}, static_cast<double>(index))).sum();
  };
  Group alone{torch::kCPU};
  RecordingReporter reporter;
};

}  // namespace

TEST_CASE_METHOD(OwnLoopWorkspace, "five gallery models have the same outcome in a custom loop as through a config") {
  check_same_outcome("configs/gallery/unused_pooler", "", 0, "tensors");
  check_same_outcome("configs/gallery/leftover_layer", "", 0, "batches");
  check_same_outcome("configs/gallery/detached_decoder", "", 3, "tensors");
  check_same_outcome("configs/gallery/gan", "", 0, "batches");
  check_same_outcome("configs/gallery/batchnorm_twice", "", 0, "tensors");
}

TEST_CASE_METHOD(OwnLoopWorkspace, "a custom loop accumulates, also where the last step leaves a rank idle") {
  check_same_outcome("words", on_ranks(2) + "'trainer.num_gradient_accumulation_steps': 3", 0,
                     GENERATE("tensors", "batches"));
}

TEST_CASE_METHOD(OwnLoopWorkspace, "a custom loop stops after an epoch in which a layer got no gradient") {
  check_same_outcome("odd", on_ranks(2) + "'model.oddity': 'discarded'", 3, "tensors");
  CHECK_FALSE(file_exists(path() / "own.safetensors"));
}

TEST_CASE_METHOD(OwnLoopWorkspace, "a custom loop gets the cause of a NaN, or is told how to get it") {
  CHECK_THAT(own_loop("configs/gallery/nan_gradient", "", 3), ContainsSubstring("gradient is not finite in step 3") &&
                                                                  ContainsSubstring("of `sqrt`, after `encoder`") &&
                                                                  ContainsSubstring("on rank 1, has the index 5"));
  CHECK_THAT(own_loop("configs/gallery/nan_loss", "", 3, "tensors"),
             ContainsSubstring("loss is not finite in step 3") && ContainsSubstring("it comes from rank 1") &&
                 ContainsSubstring("`backward_batch`"));
}

TEST_CASE_METHOD(OwnLoopWorkspace, "a custom loop has the options of the distributed block") {
  const std::string gallery = "configs/gallery/";
  CHECK_THAT(own_loop(gallery + "routed_experts", "'distributed.find_unused_parameters': false", 3),
             ContainsSubstring("`Options::find_unused_parameters` is false") && ContainsSubstring("`Options::allow`"));
  CHECK_THAT(own_loop(gallery + "rare_drift", "'distributed.check_replicas_every': 4", 3),
             ContainsSubstring("[replicas-differ]") && ContainsSubstring("after step 4"));

  const std::string odd = on_ranks(2) + "'trainer.num_epochs': 1,";
  CHECK_THAT(own_loop("odd", odd), ContainsSubstring("in 1 blocks"));
  CHECK_THAT(own_loop("odd", odd + "'distributed.gradient_as_bucket_view': false"), ContainsSubstring("in 5 blocks"));
  CHECK_THAT(own_loop("odd", odd + "'distributed.bucket_cap_mb': 1e-6"), ContainsSubstring("in 5 blocks"));
  // This model's loss depends on its buffer.
  for (const char* broadcast : {"true", "false"}) {
    check_same_outcome("odd", on_ranks(2) + "'model.oddity': 'buffer', 'distributed.broadcast_buffers': " + broadcast,
                       0, "batches");
  }
}

TEST_CASE_METHOD(OwnLoopWorkspace, "a signal reaches a custom loop as Interrupted, and no checkpoint is promised") {
  Process job(own_command("odd", on_ranks(2) + "'trainer.num_epochs': 100000", "tensors"), path());
  wait_until([&] { return file_exists(path() / "own.safetensors"); });
  REQUIRE(kill(job.pid(), SIGINT) == 0);
  const Outcome outcome = job.wait();
  CHECK(outcome.status == 130);
  CHECK_THAT(outcome.err, ContainsSubstring("The loop has caught the signal.") && !ContainsSubstring("checkpoint"));
}

TEST_CASE("a plain module's pretrained part gets a note, and the mean loss is weighted") {
  TwoLayers model;
  ParallelTraining parallel(model, 2, model.loss_of, model.alone, model.reporter, {.pretrained = {Regex("^pooler")}});
  REQUIRE(codes_of(model.reporter.diagnostics) == Strings{"unused-pretrained"});
  CHECK(model.reporter.diagnostics.front().severity == Severity::note);

  parallel.accumulate_batch(0, 1);
  CHECK_THAT(parallel.backward_batch(1, 3),
             WithinAbs(((model.loss_of(0) + 3 * model.loss_of(1)) / 4).item<double>(), 1e-6));
  CHECK(model.body->weight.grad().allclose(torch::full({1, 2}, 0.75)));
  CHECK_FALSE(model.pooler->weight.grad().defined());
}

TEST_CASE("invalid options and phases of a custom loop are named") {
  TwoLayers model;
  const auto refusal = [&](const ParallelTraining::Options& options) {
    return error_from([&] { ParallelTraining(model, 2, model.loss_of, model.alone, model.reporter, options); }).code;
  };
  CHECK(refusal({.bucket_cap_mb = 0}) == Code::out_of_range);
  CHECK(refusal({.check_replicas_every = 0}) == Code::out_of_range);
  CHECK(refusal({.pretrained = {Regex("poler")}}) == Code::unmatched_regex);

  ParallelTraining parallel(model, 2, {{"critic", {Regex(".")}, model.loss_of}}, model.alone, model.reporter, {});
  CHECK(error_from([&] { parallel.select_phase("critik"); }).help == "did you mean `critic`?");
  parallel.accumulate_batch(0);
  CHECK(error_from([&] { parallel.select_phase("critic"); }).code == Code::conflicting_options);
}

}  // namespace trainer::test
