
#include <fmt/format.h>

#include <ranges>

#include "tests/support/runs.h"
#include "trainer/base/wording.h"

namespace trainer::test {
namespace {

/// The numbers that a fixture printed on a rank, one a line.
std::vector<int> printed_by(const Run& run, int rank) {
  std::vector<int> numbers;
  for (const std::string& line : split(text_of(run.folder / fmt::format("out_worker{}.log", rank)), '\n')) {
    if (line.starts_with("blocks: ") || line.starts_with("tokens seen: ")) {
      numbers.push_back(std::stoi(line.substr(line.find(':') + 1)));
    }
  }
  REQUIRE_FALSE(numbers.empty());
  return numbers;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "gradient_as_bucket_view and bucket_cap_mb decide the gradients' memory layout") {
  const auto blocks = [&](const std::string& options) {
    return printed_by(train("bert", on_ranks(2) + "'trainer.optimizer': 'spy'," + options), 0).back();
  };
  // Of 39 gradients, those of a fused matrix multiplication share a storage (6 fewer), and so do those of a fused norm
  // (8 fewer).
  CHECK(blocks("'distributed.gradient_as_bucket_view': false") == 25);
  CHECK(blocks("") == 1);
  const int small = blocks("'distributed.bucket_cap_mb': 0.004");
  CHECK((small > 3 && small < 10));
}

TEST_CASE_METHOD(Workspace, "the bucket options leave the result as it is") {
  check_same_result(
      train("bert", on_ranks(3)),
      train("bert", on_ranks(3) + "'distributed.gradient_as_bucket_view': false, 'distributed.bucket_cap_mb': 0.004"));
}

TEST_CASE_METHOD(Workspace, "broadcast_buffers gives each rank rank 0's buffers between steps") {
  const bool broadcast = GENERATE(true, false);
  const Run result = train(
      "odd", on_ranks(2) + fmt::format("'model.oddity': 'buffer', 'distributed.broadcast_buffers': {}", broadcast));
  // After the probe, which leaves no trace, come the 12 steps in which both ranks have a batch.
  const auto first_epoch = [&](int rank) {
    const std::vector<int> seen = printed_by(result, rank);
    const auto first = std::ranges::find(seen | std::views::reverse, 0).base() - 1;
    REQUIRE(first > seen.begin());
    return std::vector(first, first + 12);
  };
  CHECK((first_epoch(0) == first_epoch(1)) == broadcast);

  // Either way, validation sees the buffers that are saved.
  const Json evaluated = parse_json(run({"evaluate", result.archive(), "validation.jsonl"}).out);
  CHECK_THAT(evaluated["loss"].get<double>(), WithinAbs(result.metrics()["best_validation_loss"].get<double>(), 1e-6));
}

TEST_CASE_METHOD(Workspace, "find_unused_parameters: false stops at a batch that skips a parameter") {
  add_rare_word(1);
  const std::string key =
      GENERATE("distributed.find_unused_parameters", "distributed.ddp_accelerator.find_unused_parameters");
  const std::string common = on_ranks(2) + "'model.oddity': 'conditional',";
  CHECK(codes_of(train("odd", common + "'" + key + "': true").diagnostics()) == Strings{"conditional-parameters"});

  const Run strict = train("odd", common + "'" + key + "': false", 3);
  const Diagnostic error = strict.diagnostics().back();
  CHECK(error.code == Code::unused_parameters);
  CHECK(error.parameters == Strings{"extra.linear.weight", "extra.linear.bias"});
  CHECK(error.ranks == std::vector{1});
  CHECK_THAT(strict.err,
             ContainsSubstring("step 1 ") && ContainsSubstring(key) && ContainsSubstring("lines 3-4 of `train.jsonl`"));

  CHECK(train("odd", common + "'trainer.unused_parameters.allow': ['extra'], '" + key + "': false")
            .diagnostics()
            .empty());
}

TEST_CASE_METHOD(Workspace, "find_unused_parameters: false accepts a frozen pooler and an idle rank") {
  check_same_result(train("bert", on_ranks(2)),
                    train("bert", on_ranks(2) + "'distributed.find_unused_parameters': false"));
}

TEST_CASE_METHOD(Workspace, "timeout decides whether a slow rank has stalled") {
  add_rare_word(11);
  const std::string common = on_ranks(2) + "'trainer.num_epochs': 1, 'model.oddity': 'slow',";
  CHECK(train("odd", common + "'distributed.timeout': 60").diagnostics().empty());

  const std::vector<Diagnostic> stalled = train("odd", common + "'distributed.timeout': 2.5", 3).diagnostics();
  REQUIRE(codes_of(stalled) == Strings{"rank-stalled"});
  CHECK(stalled[0].ranks == std::vector{1});
  CHECK(stalled[0].notes.at(0).ends_with("the forward pass of step 3"));  // Rank 1 has the table's last row.
}

TEST_CASE_METHOD(Workspace, "a GPU that is not there is a clear error") {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "-1");
  const auto [overrides, path] = GENERATE(table<std::string, std::string>({
      {"'distributed.cuda_devices': [0, 1]", "distributed.cuda_devices.0"},
      {"'trainer.cuda_device': 0", "trainer.cuda_device"},
  }));
  const Run result = train("words", overrides, 2);
  CHECK(occurrences(result.err, "error[device-unavailable]: there is no GPU 0") == 1);
  CHECK_THAT(result.err, ContainsSubstring(path));
  CHECK_FALSE(file_exists(result.folder));
}

TEST_CASE_METHOD(Workspace, "`backend` follows the devices, and only Gloo lets ranks share a GPU") {
  const auto check = [&](const std::string& block) {
    return run({"check", "words.jsonnet", "-o", "{distributed: " + block + "}"});
  };
  CHECK(check("{cuda_devices: [0, 0], backend: 'gloo'}").status == 0);
  CHECK(check("{cuda_devices: [0, 1], backend: 'nccl'}").status == 0);
  CHECK_THAT(check("{cuda_devices: [0, 0]}").err, ContainsSubstring("`backend: 'gloo'` lets them"));
  CHECK_THAT(check("{cuda_devices: [-1, -1], backend: 'nccl'}").err, ContainsSubstring("NCCL needs GPUs"));
  check_identical_result(train("words", on_ranks(2)), train("words", on_ranks(2) + "'distributed.backend': 'gloo'"));
}

}  // namespace trainer::test
