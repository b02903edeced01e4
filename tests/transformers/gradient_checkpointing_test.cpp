#include <c10/util/ThreadLocalDebugInfo.h>

#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/kernels/autocast.h"
#include "trainer/kernels/choice.h"
#include "trainer/nn/parameters.h"
#include "trainer/transformers/initial_weights.h"

namespace trainer::test {
namespace {

/// The peak memory of this thread's tensors in bytes, relative to the start.
struct PeakMemory final : c10::MemoryReportingInfoBase {
  int64_t now = 0;
  int64_t peak = 0;

  void reportMemoryUsage(void* /*memory*/, int64_t change, size_t /*allocated*/, size_t /*reserved*/,
                         c10::Device /*device*/) override {
    peak = std::max(peak, now += change);
  }
  [[nodiscard]] bool memoryProfilingEnabled() const override { return true; }
};

struct LongTextPass {
  NamedTensors gradients;
  int64_t peak_bytes = 0;
  torch::Tensor next_draw = {};
};

/// A pass of a narrow BERT with 12 layers and dropout over four texts of up to `length` tokens.
LongTextPass pass_over_texts(int64_t length, bool checkpointing, std::optional<torch::Dtype> amp_type = std::nullopt,
                             const Json& changes = Json::object()) {
  Json config = {{"vocab_size", 50}, {"hidden_size", 32}, {"num_attention_heads", 2}, {"intermediate_size", 128}};
  config.update(changes);
  const auto bert = backbone_for(config, /*with_pooler=*/false, checkpointing);
  torch::manual_seed(1);
  randomize(*bert, 0.02);
  const auto layout = std::make_shared<const Layout>(std::vector{length, length - 9, length / 2, length}, torch::kCPU);
  const Packed ids{torch::randint(1, 50, layout->positions.sizes(), torch::kInt64), layout};

  const auto memory = std::make_shared<PeakMemory>();
  const c10::DebugInfoGuard watching(c10::DebugInfoKind::PROFILER_STATE, memory);
  std::optional<Autocast> autocast(std::in_place, torch::kCPU, amp_type);
  const torch::Tensor loss = bert->forward(ids, torch::zeros_like(ids.values), States::first).back().sin().sum();
  autocast.reset();
  loss.backward();
  LongTextPass pass{{}, memory->peak, torch::rand({4})};
  for (const Parameter& parameter : parameters_of(*bert)) pass.gradients[parameter.name] = parameter.tensor.grad();
  return pass;
}

}  // namespace

TEST_CASE("gradient checkpointing more than halves the memory of a pass over long texts") {
  const LongTextPass kept = pass_over_texts(512, false);
  const LongTextPass recomputed = pass_over_texts(512, true);
  CAPTURE(kept.peak_bytes, recomputed.peak_bytes);
  CHECK(recomputed.peak_bytes > 0);
  CHECK(2 * recomputed.peak_bytes < kept.peak_bytes);
  CHECK(largest_difference(kept.gradients, recomputed.gradients) == 0);
}

TEST_CASE("gradient checkpointing replays the dropout masks on each path, and preserves the RNG state") {
  std::optional<PlainKernels> plain;
  if (GENERATE(false, true)) plain.emplace();
  const auto type = GENERATE(std::optional<torch::Dtype>(), std::optional(torch::kBFloat16));
  const LongTextPass kept = pass_over_texts(20, false, type);
  const LongTextPass recomputed = pass_over_texts(20, true, type);
  CHECK(largest_difference(kept.gradients, recomputed.gradients) == 0);
  CHECK(kept.next_draw.equal(recomputed.next_draw));
}

TEST_CASE("gradient checkpointing changes no architecture's gradients beyond rounding") {
  for (const auto& [name, changes] : tiny_architectures()) {
    CAPTURE(name);
    const LongTextPass kept = pass_over_texts(20, false, std::nullopt, changes);
    // The gradients of tensors that layers share are summed in a different order.
    for (const auto& [parameter, gradient] : pass_over_texts(20, true, std::nullopt, changes).gradients) {
      CAPTURE(parameter);
      CHECK(torch::allclose(gradient, kept.gradients.at(parameter), 0, 1e-5 * gradient.abs().max().item<double>()));
    }
  }
}

TEST_CASE_METHOD(Workspace, "`gradient_checkpointing` changes no result on two ranks, with frozen parts or without") {
  const std::string common = on_ranks(2) + GENERATE("", R"('trainer.no_grad': ['embeddings', 'layer.0.attention'],)");
  const Run kept = train("bert", common);
  const Run recomputed =
      train("bert", common + "'model.text_field_embedder.token_embedders.tokens.gradient_checkpointing': true");
  check_identical_result(kept, recomputed);
  CHECK(codes_of(recomputed.diagnostics()) == codes_of(kept.diagnostics()));
}

}  // namespace trainer::test
