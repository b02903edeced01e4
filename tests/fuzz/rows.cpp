#include "plugins/rewrite/rewrite.h"
#include "tests/fuzz/readers.h"

namespace trainer::fuzz {
namespace {

std::vector<std::unique_ptr<FuzzedReader>> row_readers() {
  Registry with_rewrite;
  rewrite::register_reader(with_rewrite);
  std::vector<std::unique_ptr<FuzzedReader>> readers;
  for (const std::string type : {"text_classification_json", "snli", "boolq", "sequence_tagging", "rewrite"}) {
    readers.push_back(std::make_unique<FuzzedReader>("{type: '" + type + "'}", with_rewrite));
  }
  for (const std::string type : {"transformer_superglue_rte", "swag", "commonsenseqa"}) {
    readers.push_back(std::make_unique<FuzzedReader>("{type: '" + type + "', transformer_model_name: 'tiny'}"));
  }
  return readers;
}

}  // namespace

void fuzz_target(const std::string& bytes) {
  static const auto readers = row_readers();
  const TextFile file = TextFile::decode("file", bytes);
  for (const auto& reader : readers) reader->read(file);
}

}  // namespace trainer::fuzz
