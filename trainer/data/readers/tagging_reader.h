#pragma once

#include "trainer/data/readers/stream_reader.h"

namespace trainer {

/// A reader of tagged sentences. It gives the text field "tokens", the verbatim "words", and "tags".
class TaggingReader : public StreamReader {
 public:
  TaggingReader(const IndexerOptions& options, PretrainedStore& pretrained) : indexers_(options.build(pretrained)) {}

 protected:
  /// To predict, a row may also be `{"sentence": "..."}` or `{"tokens": [...]}`.
  void parse_stream(TextStream& stream, Reading& reading) const final;
  virtual void parse_own_format(TextStream& stream, Reading& reading) const = 0;

  [[nodiscard]] Instance instance_of(std::vector<std::string> words) const;

 private:
  TokenIndexers indexers_;
};

void register_conll_readers(Registry& registry);

}  // namespace trainer
