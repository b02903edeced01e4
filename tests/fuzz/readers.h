#pragma once

#include <algorithm>

#include "tests/fuzz/target.h"
#include "trainer/data/reader.h"

namespace trainer::fuzz {

/// A reader with the options of a config block.
class FuzzedReader final : Reporter {
 public:
  explicit FuzzedReader(const std::string& block) {
    Registry registry;
    for (const auto add : {register_tokenizers, register_token_indexers, register_classification_readers,
                           register_sentiment_tree_reader, register_tagging_readers, register_entity_reader}) {
      add(registry);
    }
    const Config config({"reader", block});
    const auto spec = read_config<Spec<DatasetReader>>(config, registry);
    expect(config.take_findings().empty(), "the target's config is right");
    reader_ = spec.build(store_);
  }

  /// Reads `file` for either purpose. Rows and errors must point into it.
  void read(const TextFile& file) {
    const ptrdiff_t lines = std::ranges::count(file.text, '\n') + 1;
    for (const Purpose purpose : {Purpose::supervision, Purpose::prediction}) {
      try {
        const Dataset dataset = reader_->read(file, purpose, *this);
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

 private:
  void say(const std::string& /*line*/) override {}
  void diagnose(const Diagnostic& /*diagnostic*/) override {}
  void progress(const Progress& /*progress*/) override {}

  PretrainedStore store_{*this};
  std::shared_ptr<DatasetReader> reader_;
};

}  // namespace trainer::fuzz
