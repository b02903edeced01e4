// Models that fail, most of them on one row, and so on one rank.

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

/// Zeroes the rare rows and takes their L2 norm. Its gradient is NaN, and with `kDivides` so is the loss.
template <bool kDivides>
class ZeroNorm final : public RareWordModel {
 public:
  using RareWordModel::RareWordModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor encoded = encoder_->forward(embed(batch)) * rare_rows(batch).logical_not();
    const torch::Tensor norm = encoded.square().sum(-1, /*keepdim=*/true).sqrt();  // No derivative at 0.
    return classify(kDivides ? encoded / norm : encoded + norm, batch);
  }

 private:
  Linear encoder_ = add_linear("encoder");
};

class InPlace final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    const torch::Tensor gate = gate_->forward(text).sigmoid();  // Its gradient is computed from its result.
    return classify(gate.mul_(text), batch);
  }

 private:
  Linear gate_ = add_linear("gate");
};

class BadRow final : public RareWordModel {
 public:
  using RareWordModel::RareWordModel;

  Output forward(const Batch& batch) override {
    // The table has one row, and the rare word asks for a second.
    const torch::Tensor kinds = torch::embedding(kinds_, rare_rows(batch).flatten().to(torch::kInt64));
    return classify(embed(batch) + kinds, batch);
  }

 private:
  torch::Tensor kinds_ = register_parameter("kinds", torch::zeros({1, width()}));
};

class HugeRow final : public RareWordModel {
 public:
  using RareWordModel::RareWordModel;

  Output forward(const Batch& batch) override {
    // Scores for all pairs of tokens, as if the rare row were a book: more than any address space holds.
    const int64_t tokens = has_rare_row(batch) ? int64_t{1} << 28U : 1;
    const torch::Tensor text = embed(batch);
    return classify(text + text.new_zeros({tokens, tokens}).sum(), batch);
  }
};

}  // namespace

void register_faults(Registry& registry) {
  registry.add<Model, ZeroNorm<true>>("nan_loss", "Divides zero by zero in one row.");
  registry.add<Model, ZeroNorm<false>>("nan_gradient", "Takes the square root of zero in one row.");
  registry.add<Model, InPlace>("in_place", "Overwrites a result that its gradient needs.");
  registry.add<Model, BadRow>("bad_row", "Throws for one row.");
  registry.add<Model, HugeRow>("huge_row", "Runs out of memory for one row.");
}

}  // namespace trainer::gallery
