#pragma once

#include "trainer/base/api.h"
#include "trainer/data/batch.h"
#include "trainer/nn/module.h"

namespace trainer {

/// Turns the features of one token indexer into a vector for each token.
class TRAINER_API TokenEmbedder : public Module {
 public:
  static constexpr Kind kKind{"token embedder", "embedding"};
  using Factory = FactoryOf<TokenEmbedder, const BuildContext&>;

  /// [tokens, width]
  virtual Packed forward(const TokenFeatures& features) = 0;
  /// For a caller that reads only each sequence's first token: the result may omit the others.
  virtual Packed forward_first(const TokenFeatures& features) { return forward(features); }
  [[nodiscard]] virtual Width output_width() const = 0;

 protected:
  /// The feature `name`, which an indexer of type `indexer` makes. Its absence is an `input-mismatch`.
  [[nodiscard]] const Ids& input(const TokenFeatures& features, const std::string& name,
                                 std::string_view indexer) const;
};

/// Turns a text field into a vector for each token.
class TRAINER_API TextFieldEmbedder : public Module {
 public:
  static constexpr Kind kKind{"text field embedder", "basic"};
  using Factory = FactoryOf<TextFieldEmbedder, const BuildContext&>;

  /// [tokens, width]
  virtual Packed forward(const TextFeatures& text) = 0;
  /// See `TokenEmbedder::forward_first`.
  virtual Packed forward_first(const TextFeatures& text) { return forward(text); }
  [[nodiscard]] virtual Width output_width() const = 0;
};

enum class Pooling { mean, first, last };

/// A vector for each word, from those of its word pieces. `counts` is the feature "piece_counts" of the indexer
/// `pretrained_transformer_mismatched`. A word without pieces gets zeros.
[[nodiscard]] TRAINER_API Packed pool_pieces(const Packed& pieces, const Ids& counts, Pooling pooling);

void register_embeddings(Registry& registry);
void register_transformer_embedders(Registry& registry);
void register_text_field_embedders(Registry& registry);

}  // namespace trainer
