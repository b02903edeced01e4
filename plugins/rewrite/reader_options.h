#pragma once

#include "labels.h"
#include "rewrite.h"

namespace trainer::rewrite {

struct ReaderOptions {
  Place place;
  std::string super_mode = "before";
  bool joint_encoding = false;
  bool use_bert = false;
  std::vector<std::string> extra_stop_words;
  bool enable_unparse = true;
  std::string label_columns = "aligned";
  double loading_ratio = 1;

  void describe(Fields& field);
  /// Reports the options that conflict with the config's model.
  void check() const;

  [[nodiscard]] LabelRules label_rules() const;
  /// The key of the one indexer.
  [[nodiscard]] std::string indexer_key() const { return use_bert ? kBertKey : "tokens"; }
  /// The model's token embedders.
  [[nodiscard]] Place embedders() const { return place.root() / "model" / "word_embedder" / "token_embedders"; }
  /// A config names its BERT once, in the model.
  [[nodiscard]] Place bert_name() const { return embedders() / kBertKey / "model_name"; }
};

}  // namespace trainer::rewrite
