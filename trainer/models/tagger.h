#pragma once

#include "trainer/metrics/accuracy.h"
#include "trainer/metrics/f_scores.h"
#include "trainer/models/model.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"

namespace trainer {

/// BIO or BIOUL, if all `tags` belong to it.
[[nodiscard]] std::optional<TagScheme> scheme_of_tags(const std::vector<std::string>& tags);

/// What the models that give each token a tag have in common. Their tensors are [tokens, ...].
class Tagger : public Model {
 public:
  struct Scoring {
    Place place;
    std::optional<std::string> label_encoding;
    std::optional<bool> calculate_span_f1;
    std::string label_namespace = "labels";
    bool verbose_metrics = false;

    void describe_metrics(Fields& field);
    void check() const { check_has_encoding("calculate_span_f1", calculate_span_f1); }
    void check_has_encoding(const char* key, std::optional<bool> wanted) const;
  };

  struct Options : Scoring {
    Spec<TextFieldEmbedder> text_field_embedder;
    Spec<Seq2SeqEncoder> encoder;

    void describe(Fields& field);
  };

  /// Each row has "words", "tags" by name, and its part of the output's other tensors. If the tags mark spans, it also
  /// has "entities", whose offsets are into the batch's "text", or else into the words with a space between them.
  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override;

  [[nodiscard]] const std::vector<std::string>& tags() const { return tags_; }
  /// The scheme of `label_encoding`, or else the one that the tags fit. Nothing if they mark no spans.
  [[nodiscard]] const std::optional<TagScheme>& scheme() const { return scheme_; }

 protected:
  Tagger(const Options& options, const BuildContext& context);
  /// Without an embedder and an encoder. The subclass calls `set_up_metrics`.
  Tagger() = default;
  /// Stores `tags` and registers the metrics. `tags` begins with the vocabulary's, perhaps under other names.
  void set_up_metrics(std::vector<std::string> tags, const Scoring& options, const BuildContext& context);
  /// Takes each token's argmax tag, and updates the metrics if the batch has tags. The caller adds the loss.
  [[nodiscard]] Output greedy_output(const Batch& batch, const Packed& logits) const;

  [[nodiscard]] TextFieldEmbedder& embedder() const { return *embedder_; }
  [[nodiscard]] Seq2SeqEncoder& encoder() const { return *encoder_; }
  /// Registers the last layer.
  [[nodiscard]] Linear add_head(const Width& input);

  /// The batch's tags. Throws unless there is one for each row of `logits`.
  [[nodiscard]] const Ids& gold_tags(const Batch& batch, const Packed& logits) const;
  /// `ranking` is [tokens, tags], and highest for the `predicted` tags.
  void update_metrics(const torch::Tensor& ranking, const torch::Tensor& predicted, const Ids& gold) const;
  [[nodiscard]] Json names_of(const Json& ids) const;

 private:
  void check_tags(const Scoring& options, const BuildContext& context) const;
  [[nodiscard]] const Place& embedder_place() const { return embedder_ ? embedder_->place() : place(); }

  std::vector<std::string> tags_;
  std::optional<TagScheme> scheme_;
  std::shared_ptr<TextFieldEmbedder> embedder_;
  std::shared_ptr<Seq2SeqEncoder> encoder_;
  std::shared_ptr<Accuracy> accuracy_;
  std::shared_ptr<Accuracy> top_three_;
  std::shared_ptr<SpanF1> spans_;
  std::shared_ptr<LabelF1> by_tag_;
};

}  // namespace trainer
