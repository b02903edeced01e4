#pragma once

#include <fmt/format.h>

#include "registry/plugin_loader.h"
#include "tests/support/configs.h"
#include "tests/support/runs.h"
#include "trainer/plugin.h"

namespace trainer::test {

struct RewriteBlocks {
  Spec<DatasetReader> reader;
  std::optional<Spec<Model>> model;
  std::string train_data_path;

  void describe(Fields& field) {
    field("dataset_reader", reader, "");
    field("model", model, "");
    field("train_data_path", train_data_path, "");
  }
};

/// The plugin's reader and model, from options without their braces. By default, the model is a small one.
class Rewriting {
 public:
  explicit Rewriting(const std::string& reader, const std::string& model = "") {
    Registry registry = builtin_registry();
    load_plugin("rewrite", registry);
    const Config config({"test.jsonnet", fmt::format(R"({{
      train_data_path: 'train',
      dataset_reader: {{type: 'rewrite', {}}},
      model: {{
        type: 'rewrite', inp_drop_rate: 0, out_drop_rate: 0, unet_down_channel: 4,
        word_embedder: {{token_embedders: {{tokens: {{embedding_dim: 5}}}}}},
        text_encoder: {{type: 'lstm', hidden_size: 3, bidirectional: true}},
      }} + {{{}}},
    }})",
                                                     reader, model)});
    blocks_ = read_config<RewriteBlocks>(config, registry);
    std::ignore = config.take_findings();
  }

  [[nodiscard]] Dataset read(const TextFile& file, Purpose purpose = Purpose::supervision) {
    Dataset dataset = blocks_.reader.build(store_)->read(file, purpose, reporter_);
    VocabularyCounter counter;
    dataset.count_words(counter);
    for (const auto& [word, count] : counter.namespaces().empty() ? WordCounts() : counter.by_frequency("tokens")) {
      vocabulary_.add("tokens", word);
    }
    dataset.index(vocabulary_);
    return dataset;
  }

  /// For the words that have been read.
  [[nodiscard]] std::shared_ptr<Model> model() {
    torch::manual_seed(1);
    return blocks_.model.value().build(BuildContext{vocabulary_, store_});
  }

 private:
  using WordCounts = std::vector<std::pair<std::string, int64_t>>;

  RecordingReporter reporter_;
  PretrainedStore store_{reporter_};
  Vocabulary vocabulary_;
  RewriteBlocks blocks_;
};

inline constexpr const char* kLampDialogue =
    "is the blue lamp cheap\t\tyes\t\thow big is it\t\thow big is the blue lamp\n";
inline constexpr const char* kMarsDialogue =
    "tell me about mars\t\tit is red\t\twhat is the mass\t\twhat is the mass of mars\n";
inline constexpr const char* kAnnDialogue = "ann met bob ray\t\tdid he like her\t\tdid bob ray like ann\n";
inline constexpr const char* kOfAndThe = "extra_stop_words: ['of', 'the'], joint_encoding: true,";

inline Strings dialogue_field(const Dataset& dataset, const std::string& field, size_t row = 0) {
  const Dataset::Column& column = dataset.columns().at(field);
  Strings words;
  for (const int32_t id : column.row(row)) words.push_back(column.strings.strings().at(static_cast<size_t>(id)));
  return words;
}

}  // namespace trainer::test
