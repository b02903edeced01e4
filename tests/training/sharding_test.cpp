#include "tests/engine/threaded_ranks.h"
#include "tests/support/configs.h"
#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/training/sharded_optimizer.h"

namespace trainer::test {
namespace {

constexpr const char* kSharded = "'distributed.shard_optimizer': true,";

/// LARS: the step of each parameter is in proportion to its norm, so none may be cut into pieces.
class NormedOptimizer final : public Optimizer {
 public:
  explicit NormedOptimizer(const Parameters& parameters) { groups().push_back({tensors_of(parameters)}); }

 protected:
  void update(const torch::Tensor& parameter, size_t /*group*/, State& state) override {
    state.tensors["norm"] = parameter.norm();
    parameter.sub_(parameter.grad() * state.tensors["norm"], 0.01);
  }
};

/// Parameters of BERT-base's proportions, at a twelfth of its width. Each call gives the same values and gradients.
Parameters small_bert() {
  const Json config = {
      {"vocab_size", 2543}, {"hidden_size", 64}, {"num_attention_heads", 1}, {"intermediate_size", 256}};
  Parameters parameters = parameters_of(*backbone_for(config, /*with_pooler=*/true));
  for (const Parameter& parameter : parameters) {
    const torch::Tensor values = torch::arange(parameter.tensor.numel()).view_as(parameter.tensor);
    parameter.tensor.detach().copy_(values.sin());
    parameter.tensor.mutable_grad() = values.cos();
  }
  return parameters;
}

struct ShardOutcome {
  torch::Tensor weights;
  int64_t state_size = 0;
  std::vector<Optimizer::State> gathered = {};
};

ShardOutcome step_in_shards(const Parameters& parameters, Optimizer& optimizer, Group& group) {
  ShardedOptimizer shards(optimizer, group, [](const torch::Tensor&) { return true; });
  for (int step = 0; step < 2; ++step) shards.step(1);
  ShardOutcome outcome{torch::flatten_dense_tensors(tensors_of(parameters)).detach()};
  for (const Parameter& parameter : parameters) {
    const Optimizer::State* state = shards.own_state(parameter.tensor);
    for (const auto& [name, tensor] : state == nullptr ? NamedTensors() : state->tensors) {
      outcome.state_size += tensor.numel();
    }
  }
  outcome.gathered = shards.gather_states(tensors_of(parameters));
  return outcome;
}

}  // namespace

TEST_CASE("each of four ranks holds a quarter of Adam's state for a BERT, and all get the unsharded weights") {
  const bool is_adam = GENERATE(true, false);
  const auto adam = options_from<Spec<Optimizer>>("{type: 'adamw'}");
  const auto make = [&](const Parameters& parameters) -> std::shared_ptr<Optimizer> {
    return is_adam ? adam.build(parameters) : std::make_shared<NormedOptimizer>(parameters);
  };
  const Parameters reference = small_bert();
  const auto unsharded = make(reference);
  for (int step = 0; step < 2; ++step) unsharded->step();
  const torch::Tensor expected = torch::flatten_dense_tensors(tensors_of(reference)).detach();

  std::vector<std::pair<Parameters, std::shared_ptr<Optimizer>>> replicas(4);
  for (auto& [parameters, optimizer] : replicas) optimizer = make(parameters = small_bert());
  const auto outcomes = on_threads(4, [&](Group& group) {
    const auto& [parameters, optimizer] = replicas[static_cast<size_t>(group.rank())];
    return step_in_shards(parameters, *optimizer, group);
  });
  for (const ShardOutcome& outcome : outcomes) {
    CHECK(outcome.weights.equal(expected));
    if (is_adam) {
      CHECK_THAT(static_cast<double>(outcome.state_size) / (2.0 * static_cast<double>(expected.numel())),
                 WithinAbs(0.25, 0.001));
    }
  }
  for (size_t i = 0; i < reference.size(); ++i) {
    CHECK(outcomes.front().gathered[i].steps == 2);
    const NamedTensors& expected_state = unsharded->state_of(reference[i].tensor).tensors;
    CHECK(largest_difference(outcomes.front().gathered[i].tensors, expected_state) == 0);
  }
}

TEST_CASE_METHOD(Workspace, "`shard_optimizer` gives the weights and the checkpoint of an unsharded run") {
  const std::string common = on_ranks(4) + GENERATE("'trainer.optimizer': {type: 'adamw', lr: 0.01},",
                                                    "'trainer.unused_parameters.pretrained': 'prune',");
  const Run plain = train("bert", common);
  const Run sharded = train("bert", common + kSharded);
  check_identical_result(plain, sharded);
  CHECK(largest_difference(last_checkpoint(plain), last_checkpoint(sharded)) == 0);
}

TEST_CASE_METHOD(Workspace, "a checkpoint resumes on any number of ranks, sharded or not") {
  const std::string common = "'trainer.learning_rate_scheduler': null, validation_data_path: null,";
  const auto epochs = [&](int count) { return common + "'trainer.num_epochs': " + std::to_string(count) + ","; };
  const std::string twice = "'trainer.num_gradient_accumulation_steps': 2,";
  const std::string alone = "'trainer.num_gradient_accumulation_steps': 4,";
  const Path folder = train("bert", epochs(1) + on_ranks(4) + kSharded).folder;
  std::ignore = recover("bert", folder, epochs(2) + on_ranks(2) + twice + kSharded);
  std::ignore = recover("bert", folder, epochs(3) + on_ranks(2) + twice);
  const Run resumed = recover("bert", folder, epochs(4) + on_ranks(4) + kSharded);
  CHECK(largest_difference(last_checkpoint(train("bert", epochs(4) + alone)), last_checkpoint(resumed)) < 1e-5);
}

TEST_CASE_METHOD(Workspace, "`shard_optimizer` works with phases and with parameters that thaw") {
  std::filesystem::create_directory_symlink(Path(kSourceFolder) / "configs", path() / "configs");
  const std::string config = std::string("configs/gallery/") + GENERATE("gan", "rare_head", "late_unfreeze");
  const std::string brief = "'trainer.num_epochs': 2,";
  check_identical_result(train(config, brief), train(config, brief + kSharded));
}

}  // namespace trainer::test
