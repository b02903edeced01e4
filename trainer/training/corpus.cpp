#include "trainer/training/corpus.h"

#include <algorithm>

#include "trainer/data/label_checks.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

void build_vocabulary(const Experiment& experiment, const Vocabulary* inherited, Corpus& corpus,
                      PretrainedStore& pretrained) {
  std::vector<std::pair<std::string, Dataset*>> datasets = {{"train", &corpus.train}};
  if (corpus.validation) datasets.emplace_back("validation", &*corpus.validation);
  if (corpus.test) datasets.emplace_back("test", &*corpus.test);

  const auto& chosen = experiment.datasets_for_vocab_creation;
  VocabularyCounter counter;
  std::vector<const Dataset*> all;
  for (const auto& [name, dataset] : datasets) {
    all.push_back(dataset);
    if (!chosen || std::ranges::count(*chosen, name) > 0) dataset->count_words(counter);
    // A trained model may well know a label that its new data lacks.
    if (inherited == nullptr) pretrained.reporter().diagnose_all(find_unseen_labels(corpus.train, *dataset));
  }
  pretrained.reporter().diagnose_all(find_similar_labels(all));

  corpus.vocabulary =
      experiment.vocabulary.place().blame([&] { return experiment.vocabulary.build()->make(counter, pretrained); });
  if (inherited != nullptr) corpus.vocabulary.extend(std::exchange(corpus.vocabulary, *inherited));
  for (const auto& [name, dataset] : datasets) {
    dataset->add_pretrained_words(corpus.vocabulary);
    dataset->index(corpus.vocabulary);
  }
}

}  // namespace

Inventory inventory_of(const Corpus& corpus) {
  Inventory inventory;
  inventory.add_vocabulary(corpus.vocabulary);
  inventory.add_dataset("training", corpus.train);
  if (corpus.validation) inventory.add_dataset("validation", *corpus.validation);
  if (corpus.test) inventory.add_dataset("test", *corpus.test);
  return inventory;
}

Dataset read_dataset(const DatasetReader& reader, const std::string& location, Purpose purpose, Reporter& reporter) {
  Dataset dataset = reader.read(read_text(location, reporter), purpose, reporter);
  if (dataset.size() == 0 && purpose == Purpose::supervision) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(location));
  }
  return dataset;
}

Corpus Corpus::read(const Experiment& experiment, const Vocabulary* inherited, PretrainedStore& pretrained) {
  const auto reader = experiment.dataset_reader.build(pretrained);
  // Built even without such data, so that the archive gets the files that it needs.
  const auto evaluation_reader =
      experiment.validation_dataset_reader ? experiment.evaluation_reader().build(pretrained) : reader;
  const auto read = [&](const DatasetReader& with, const char* key, const std::string& location) {
    return (experiment.place / key).blame([&] {
      return read_dataset(with, location, Purpose::supervision, pretrained.reporter());
    });
  };
  Corpus corpus;
  corpus.train = read(*reader, "train_data_path", experiment.train_data_path);
  if (const auto& path = experiment.validation_data_path) {
    corpus.validation = read(*evaluation_reader, "validation_data_path", *path);
  }
  if (const auto& path = experiment.test_data_path) corpus.test = read(*evaluation_reader, "test_data_path", *path);
  experiment.dataset_reader.place().blame([&] { build_vocabulary(experiment, inherited, corpus, pretrained); });
  return corpus;
}

}  // namespace trainer
