#include "trainer/nn/attention.h"

namespace trainer {

torch::Tensor attend(const Packed& query, const Packed& key, const Packed& value, int64_t heads, double dropout) {
  const auto by_head = [heads](const Packed& packed) {  // [sequences, heads, longest, hidden / heads]
    return packed.padded().unflatten(2, {heads, packed.values.size(1) / heads}).transpose(1, 2);
  };
  const torch::Tensor visible = key.layout->mask.unsqueeze(1).unsqueeze(1);
  const torch::Tensor mixed =
      torch::scaled_dot_product_attention(by_head(query), by_head(key), by_head(value), visible, dropout);
  return query.with_padded(mixed.transpose(1, 2).flatten(2)).values;
}

}  // namespace trainer
