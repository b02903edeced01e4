#pragma once

#include <torch/nn/modules/linear.h>

#include "trainer/plugin.h"

namespace trainer::gallery {

using Linear = std::shared_ptr<torch::nn::LinearImpl>;

/// Two layers that keep the width. It is a kind of component, so that it has a block for messages to point at.
class Mlp : public Module {
 public:
  static constexpr Kind kKind{"gallery block", "mlp"};
  using Factory = FactoryOf<Mlp, int64_t /*width*/>;

  struct Options {
    int64_t hidden_dim = 32;

    void describe(Fields& field) { field("hidden_dim", hidden_dim, "The width between the layers.").at_least(1); }
  };

  Mlp(const Options& options, int64_t width);
  [[nodiscard]] torch::Tensor forward(const torch::Tensor& input) const;

 private:
  Linear hidden_;
  Linear output_;
};

/// A classifier on the sum of a text's vectors. Each case puts its own layers between `embed` and `classify`.
class TextModel : public Model {
 public:
  struct Options {
    Spec<TextFieldEmbedder> text_field_embedder;

    void describe(Fields& field) { field("text_field_embedder", text_field_embedder, "Turns tokens into vectors."); }
  };

  TextModel(const Options& options, const BuildContext& context);

 protected:
  [[nodiscard]] int64_t width() const { return embedder_->output_width().size; }
  [[nodiscard]] TextFieldEmbedder& embedder() const { return *embedder_; }
  /// Registers a layer from `width()` to `outputs`, or to the same width.
  Linear add_linear(const std::string& name, std::optional<int64_t> outputs = std::nullopt);

  /// [rows, width]
  [[nodiscard]] torch::Tensor embed(const Batch& batch) const;
  /// From [rows, width] to [rows, labels].
  [[nodiscard]] torch::Tensor logits_of(const torch::Tensor& features) const { return head_->forward(features); }
  /// The mean cross-entropy, where the batch has labels.
  [[nodiscard]] Output score(const torch::Tensor& logits, const Batch& batch) const;
  [[nodiscard]] Output classify(const torch::Tensor& features, const Batch& batch) const {
    return score(logits_of(features), batch);
  }

 private:
  std::shared_ptr<TextFieldEmbedder> embedder_;
  Linear head_;
  std::shared_ptr<Accuracy> accuracy_;
};

/// A `TextModel` that treats the rows with one word differently.
class RareWordModel : public TextModel {
 public:
  struct Options : TextModel::Options {
    std::string rare_word;

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      TextModel::Options::describe(field);
      field("rare_word", rare_word, "The word that sets a row apart.").required();
    }
  };

  RareWordModel(const Options& options, const BuildContext& context)
      : TextModel(options, context), rare_id_(context.vocabulary.id_of("tokens", options.rare_word).value_or(-1)) {}

 protected:
  /// [rows, 1]: whether a row has the word.
  [[nodiscard]] torch::Tensor rare_rows(const Batch& batch) const;
  [[nodiscard]] bool has_rare_row(const Batch& batch) const { return rare_rows(batch).any().item<bool>(); }

 private:
  int64_t rare_id_;
};

}  // namespace trainer::gallery
