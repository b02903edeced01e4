#include <cmath>

#include "trainer/transformers/backbones/transformer.h"

namespace trainer {
namespace {

/// `transformers` uses this many buckets, whatever the size of the table.
constexpr int64_t kDistanceBuckets = 32;

/// [length, length], on the host: the bucket of each query's distance to each key, as in T5.
torch::Tensor distance_buckets(int64_t length) {
  constexpr int64_t kPerDirection = kDistanceBuckets / 2;
  constexpr int64_t kExact = kPerDirection / 2;
  constexpr double kMaxDistance = 128;
  const torch::Tensor key_offsets = torch::arange(length) - torch::arange(length).unsqueeze(1);
  const torch::Tensor distance = key_offsets.abs();
  const torch::Tensor steps = (distance.clamp_min(kExact) / kExact).log() / std::log(kMaxDistance / kExact);
  const torch::Tensor far =
      ((steps * (kPerDirection - kExact)).to(torch::kInt64) + kExact).clamp_max(kPerDirection - 1);
  return torch::where(distance < kExact, distance, far) + ((key_offsets > 0) * kPerDirection);
}

/// RoBERTa with a learned bias for the distance between two tokens, which all layers share.
class Mpnet final : public Transformer {
 public:
  explicit Mpnet(const BackboneSetup& setup) : Transformer(read(setup), "MPNet", "mpnet") {
    add_layers("encoder.layer");
    biases_ = add_layer<LoadedEmbedding>(
        *this, "encoder.relative_attention_bias",
        setup.settings.integer("relative_attention_num_buckets", kDistanceBuckets, kDistanceBuckets),
        config().num_attention_heads);
    add_pooler(setup);
    architecture_.lora_targets = {"q", "v"};
    architecture_.sequence_head = two_layer_head(torch::tanh, config().hidden_dropout_prob);
    architecture_.token_head = {.dropout = config().hidden_dropout_prob};
  }

 private:
  static TransformerConfig read(const BackboneSetup& setup) {
    const LayerNames names{"attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o",
                           "attention.LayerNorm"};
    return read_transformer_config(setup,
                                   {.vocab_size = 30527,
                                    .type_vocab_size = 0,
                                    .pad_token_id = 1,
                                    .names = names,
                                    .positions_follow_padding = true},
                                   {{"type_vocab_size", nullptr}, {"pad_token_id", nullptr}});
  }

  [[nodiscard]] Tensors shared_inputs(const Layout& layout) const override {
    const torch::Tensor buckets = send_to(layout.positions.device(), distance_buckets(layout.longest));
    return {(*biases_)(buckets).permute({2, 0, 1}).contiguous().index_select(1, layout.positions)};
  }

  std::shared_ptr<LoadedEmbedding> biases_;
};

}  // namespace

void register_mpnet(Registry& registry) { add_backbone<Mpnet>(registry, "mpnet", "MPNet."); }

}  // namespace trainer
