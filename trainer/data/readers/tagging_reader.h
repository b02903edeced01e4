#pragma once

#include "trainer/data/readers/stream_reader.h"

namespace trainer {

/// The features "tokens" and "words", and "text" if there is one.
[[nodiscard]] Instance sentence_instance(std::vector<std::string> words, const TokenIndexers& indexers,
                                         std::optional<std::string> text = std::nullopt);

/// A reader of tagged sentences. It gives the text field "tokens", the verbatim "words", and "tags". To predict from
/// JSON, it also gives the verbatim "text" that contains the words.
class TaggingReader : public StreamReader {
 public:
  TaggingReader(const IndexerOptions& options, PretrainedStore& pretrained) : indexers_(options.build(pretrained)) {}

 protected:
  /// To predict, a row may also be `{"sentence": "..."}` or `{"tokens": [...]}`.
  void parse_stream(TextStream& stream, Reading& reading) const final;
  virtual void parse_own_format(TextStream& stream, Reading& reading) const = 0;

  [[nodiscard]] Instance instance_of(std::vector<std::string> words) const {
    return sentence_instance(std::move(words), indexers_);
  }

 private:
  TokenIndexers indexers_;
};

void register_conll_readers(Registry& registry);

}  // namespace trainer
