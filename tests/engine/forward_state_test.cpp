#include "tests/plugins/fixtures/habits_workspace.h"

namespace trainer::test {
namespace {

constexpr const char* kUnderAdam = "'trainer.optimizer': {type: 'adam', lr: 0.01},";
constexpr const char* kInOrder = "'data_loader.shuffle': false,";

/// In the training rows from `first`, counted from 0.
double tokens_in_rows(const Workspace& workspace, size_t first, size_t count) {
  const std::vector<Json> rows = json_lines(text_of(workspace.path() / "train.jsonl"));
  size_t tokens = 0;
  for (size_t row = first; row < first + count; ++row) {
    tokens += split(rows.at(row)["text"].get<std::string>(), ' ').size();
  }
  return static_cast<double>(tokens);
}

}  // namespace

TEST_CASE_METHOD(Habits, "a model initializes itself from the run's first batch, on any ranks, and only once") {
  for (const char* habit : {"self_initializing", "self_initializing/buffer"}) {
    const Run still = show(habit, std::string(kInOrder) + "'trainer.optimizer.lr': 0");
    CHECK(still.weights().at("scale")[0].item<double>() == tokens_in_rows(*this, 0, 4) / 8);
    check_healthy(habit);
    check_resumes(habit);
  }
  check_healthy("codebook");
}

TEST_CASE_METHOD(Habits, "a cache that grows trains, resumes and loads") {
  write("long.jsonl", to_text({{"text", "red a a a a a a a a a a a a"}, {"label", "red"}}));
  for (const char* habit : {"growing_cache", "growing_cache/noted"}) {
    const std::string tested = "test_data_path: 'long.jsonl', evaluate_on_test: true,";
    const Run ranks = show(habit, tested);
    const Run alone = show(habit, tested + kAlone);
    CHECK(said(ranks).empty());
    for (const char* score : {"training_loss", "validation_loss", "test_loss"}) {
      CHECK_THAT(ranks.metrics()[score].get<double>(), WithinAbs(alone.metrics()[score].get<double>(), 1e-5));
    }
    const Outcome scored =
        run({"evaluate", ranks.archive(), "long.jsonl", "--plugin", PluginWorkspace::fixture("habits")});
    CHECK_THAT(parse_json(scored.out)["loss"].get<double>(),
               WithinAbs(ranks.metrics()["test_loss"].get<double>(), 1e-6));
  }
  check_resumes("growing_cache");
  check_resumes("growing_cache", "'distributed.broadcast_buffers': false,");
}

TEST_CASE_METHOD(Habits, "buffers of any type and layout are broadcast and saved") {
  const std::string last_epoch = "validation_data_path: null,";
  const NamedTensors saved = show("odd_buffers", last_epoch).weights();
  for (const char* name : {"Short", "Char", "UInt16", "BFloat16", "Float8_e4m3fn", "ComplexFloat", "ComplexDouble"}) {
    CAPTURE(name);
    CHECK(saved.at(name).to(torch::kComplexDouble).eq(14).all().item<bool>());  // Rank 0 has had 7 batches an epoch.
  }
  CHECK(saved.at("expanded").equal(torch::arange(3).expand({2, 3})));
  CHECK(saved.at("sparse.values").equal(torch::ones({3})));
  check_resumes("odd_buffers", last_epoch + "'distributed.broadcast_buffers': false,");
  check_resumes("odd_buffers", last_epoch + "'distributed.average_buffers': true,");
}

TEST_CASE_METHOD(Habits, "buffers are matched by name, in whatever order a rank has registered them") {
  CHECK_THAT(show("odd_buffers/order").metrics()["training_loss"].get<double>(),
             WithinAbs(show("odd_buffers/order", kAlone).metrics()["training_loss"].get<double>(), 1e-5));
}

TEST_CASE_METHOD(Habits, "what the forward pass writes to is named, with a remedy that applies") {
  const std::string average = "`distributed.average_buffers: true`";
  for (const auto& [habit, name, remedy] : {std::tuple("normalized", "norm.running_mean", average.c_str()),
                                            {"reassigned/set_data", "mean", average.c_str()},
                                            {"spectral_norm", "direction", "move it to `Model::after_update`"},
                                            {"table/max_norm", "table", "apply that to the whole tensor"}}) {
    const Run result = show(habit, "'distributed.check_replicas_every': 1, 'data_loader.drop_last': true");
    INFO(result.err);
    const std::vector<Diagnostic> found = said(result);
    REQUIRE(codes_of(found) == Strings{"stateful-forward"});
    CHECK(std::ranges::count(found.front().parameters, name) == 1);
    CHECK_THAT(found.front().help, ContainsSubstring(remedy));
  }
  CHECK(said(show("normalized", "'distributed.average_buffers': true, 'data_loader.drop_last': true"))
            .at(0)
            .help.empty());
}

TEST_CASE_METHOD(Habits, "`average_buffers` takes the mean over the ranks that had a batch") {
  const std::string averaged = std::string(kInOrder) + "'distributed.average_buffers': true, 'trainer.num_epochs': 1,";
  const NamedTensors both = show("counting", averaged + "'data_loader.batch_size': 25").weights();
  CHECK(both.at("tokens").item<double>() == tokens_in_rows(*this, 0, 49) / 2);
  CHECK(both.at("whole").item<double>() == tokens_in_rows(*this, 0, 25));
  CHECK(both.at("mask").equal(torch::tensor({0.1F, -INFINITY})));
  CHECK(show("counting", averaged).weights().at("tokens").item<double>() == tokens_in_rows(*this, 48, 1));
  CHECK_THAT(show("counting", averaged + "'distributed.broadcast_buffers': false", 2).err,
             ContainsSubstring("[conflicting-options]"));
}

TEST_CASE_METHOD(Habits, "sparse gradients give the weights of dense ones, under Adam too") {
  for (const std::string optimizer : {"", kUnderAdam}) {
    const Run dense = show("table", optimizer + kAlone);
    check_same_result(dense, check_healthy("table/sparse", optimizer));
    check_same_result(dense,
                      show("table", optimizer + "'model.text_field_embedder.token_embedders.tokens.sparse': true"));
  }
  check_refused("table/sparse_values", "invalid-weights", {"the parameter `graph` is sparse"}, 2);
}

TEST_CASE_METHOD(Habits, "complex parameters train as their real pairs do") {
  const std::string options =
      std::string(kUnderAdam) +
      "'trainer.grad_norm': 0.5, 'trainer.grad_clipping': 0.1, 'trainer.moving_average': {decay: 0.5},"
      "'model.regularizer': {regexes: [['filter', 'l2']]},";
  NamedTensors weights = check_healthy("complex_weights", options).weights();
  weights.at("filter") = torch::view_as_real(weights.at("filter"));
  CHECK(largest_difference(weights, show("complex_weights/pairs", options).weights()) < 1e-5);
  check_resumes("complex_weights", options + "'distributed.shard_optimizer': true,");
}

}  // namespace trainer::test
