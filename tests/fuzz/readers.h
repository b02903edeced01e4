#pragma once

#include <algorithm>

#include "tests/fuzz/target.h"
#include "trainer/data/reader.h"

namespace trainer::fuzz {

/// A reader with the options of a config block. `tiny` names a pretrained tokenizer there.
class FuzzedReader {
 public:
  explicit FuzzedReader(const std::string& block, Registry registry = {}) {
    for (const auto add :
         {register_tokenizers, register_token_indexers, register_classification_readers, register_sentiment_tree_reader,
          register_tagging_readers, register_entity_reader, register_pair_readers, register_choice_readers}) {
      add(registry);
    }
    const Config config({"reader", block});
    const auto spec = read_config<Spec<DatasetReader>>(config, registry);
    std::ignore = config.take_findings();  // Throws if the block has an error.
    const Files tiny = {{"vocab.txt", Blob("[UNK]\n[CLS]\n[SEP]\na\n##a\n")}, {"config.json", Blob("{}")}};
    store_.adopt({{"tiny", tiny}});
    reader_ = spec.build(store_);
  }

  /// Reads `file` for either purpose. Rows and errors must point into it.
  void read(const TextFile& file) {
    const ptrdiff_t lines = std::ranges::count(file.text, '\n') + 1;
    for (const Purpose purpose : {Purpose::supervision, Purpose::prediction}) {
      try {
        const Dataset dataset = reader_->read(file, purpose, reporter_);
        for (size_t row = 0; row < dataset.size(); ++row) {
          expect(dataset.line(row) >= 1 && dataset.line(row) <= lines, "a row has a line of the file");
          expect(row == 0 || dataset.line(row) >= dataset.line(row - 1), "rows are in order");
        }
      } catch (const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        expect(first.code == Code::invalid_data && first.span.file == file.name && first.span.line <= lines,
               "an error is `invalid-data`, and points into the file");
      }
    }
  }

  /// For a reader whose errors may point into another file.
  void read_with_other_files(const TextFile& file) {
    for (const Purpose purpose : {Purpose::supervision, Purpose::prediction}) {
      std::ignore = reader_->read(file, purpose, reporter_);
    }
  }

 private:
  Silent reporter_;
  PretrainedStore store_{reporter_};
  std::shared_ptr<DatasetReader> reader_;
};

}  // namespace trainer::fuzz
