// The parts of a tagger, used as a plugin would: this is a translation unit of its own, and `trainer/plugin.h` is its
// only header of the library.

#include "trainer/plugin.h"

// libtorch has a CHECK of its own.
#undef CHECK
#include <catch2/catch_test_macros.hpp>

namespace trainer::test::api {
namespace {

/// Self-attention with a residual connection, and a CRF on top.
class AttentiveTagger final : public Module {
 public:
  AttentiveTagger(int64_t words, const std::vector<std::string>& tags)
      : table_(register_parameter("table", torch::randn({words, kWidth}))),
        qkv_proj_(register_module("qkv_proj", torch::nn::Linear(kWidth, 3 * kWidth))),
        head_(register_module("head", torch::nn::Linear(kWidth, std::ssize(tags)))),
        crf_(register_module("crf", std::make_shared<Crf>(Crf::Settings{tags, TagScheme("BIO")}))) {}

  [[nodiscard]] Packed logits(const Packed& ids) const {
    const torch::Tensor states = table_.index_select(0, ids.values);
    return ids.with(head_->forward(states + attend(ids.with(qkv_proj_->forward(states)), 2, 0)));
  }
  [[nodiscard]] const Crf& crf() const { return *crf_; }

 private:
  static constexpr int64_t kWidth = 8;

  torch::Tensor table_;
  Linear qkv_proj_;
  Linear head_;
  std::shared_ptr<Crf> crf_;
};

}  // namespace

TEST_CASE("a tagger of attention and a CRF, built from plugin.h alone, learns its spans") {
  torch::manual_seed(1);
  const std::vector<std::string> tags = {"O", "B-city", "I-city", "B-team", "I-team"};
  const auto layout = std::make_shared<const Layout>(std::vector<int64_t>{3, 4}, torch::kCPU);
  // The words 1 and 2 are a city after word 0 and a team after word 3, which only attention can tell.
  const Packed words{index_tensor({0, 1, 2, 3, 1, 2, 4}, torch::kCPU), layout};
  const torch::Tensor gold = index_tensor({0, 1, 2, 0, 3, 4, 0}, torch::kCPU);

  const AttentiveTagger tagger(5, tags);
  for (int step = 0; step < 200; ++step) {
    tagger.crf().loss(tagger.logits(words), gold).backward();
    const torch::NoGradGuard no_grad;
    for (const Parameter& parameter : parameters_of(tagger)) {
      if (!parameter.tensor.requires_grad()) continue;
      parameter.tensor.sub_(parameter.tensor.grad(), 0.05);
      parameter.tensor.grad().zero_();
    }
  }

  const std::vector<std::vector<ScoredPath>> paths = tagger.crf().decode(tagger.logits(words));
  const SpanF1 metric(TagScheme("BIO"), tags, /*verbose=*/false);
  CHECK((metric.spans_of(paths.at(0).at(0).tags) == std::vector<TaggedSpan>{{"city", 1, 2}}));
  CHECK((metric.spans_of(paths.at(1).at(0).tags) == std::vector<TaggedSpan>{{"team", 1, 2}}));
}

TEST_CASE("attention pooling and Viterbi decoding work from plugin.h alone") {
  // A query of zeros weighs all keys equally, so the result is the mean of the values.
  const Packed keys_and_values{torch::arange(40.0).view({5, 8}),
                               std::make_shared<const Layout>(std::vector<int64_t>{2, 3}, torch::kCPU)};
  CHECK(attend_once(torch::zeros({2, 4}), keys_and_values, 2, 0).allclose(keys_and_values.means().narrow(1, 4, 4)));

  // The two tokens prefer different tags, but a change of tag costs more than it gains.
  const Chain chain{.start = {0, 0}, .steps = {0, -5, -5, 0}, .end = {0, 0}};
  const std::vector<float> scores = {1, 0, 0, 2};
  CHECK(best_paths(chain, scores, 1).at(0).tags == std::vector<int64_t>{1, 1});
}

}  // namespace trainer::test::api
