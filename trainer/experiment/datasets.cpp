#include "trainer/experiment/datasets.h"

#include <algorithm>

#include "trainer/data/label_checks.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

void build_vocabulary(const Experiment& experiment, const Vocabulary* inherited, Datasets& data,
                      PretrainedStore& pretrained) {
  std::vector<std::pair<std::string, Dataset*>> datasets = {{"train", &data.train}};
  if (data.validation) datasets.emplace_back("validation", &*data.validation);
  if (data.test) datasets.emplace_back("test", &*data.test);

  const auto& chosen = experiment.datasets_for_vocab_creation;
  VocabularyCounter counter;
  std::vector<const Dataset*> all;
  for (const auto& [name, dataset] : datasets) {
    all.push_back(dataset);
    if (!chosen || std::ranges::count(*chosen, name) > 0) dataset->count_words(counter);
    // A trained model may well know a label that its new data lacks.
    if (inherited == nullptr) pretrained.reporter().diagnose_all(find_unseen_labels(data.train, *dataset));
  }
  pretrained.reporter().diagnose_all(find_similar_labels(all));

  data.vocabulary =
      experiment.vocabulary.place().blame([&] { return experiment.vocabulary.build()->make(counter, pretrained); });
  if (inherited != nullptr) data.vocabulary.extend(std::exchange(data.vocabulary, *inherited));
  for (const auto& [name, dataset] : datasets) {
    dataset->add_pretrained_words(data.vocabulary);
    dataset->index(data.vocabulary);
  }
}

}  // namespace

Inventory inventory_of(const Datasets& data) {
  Inventory inventory;
  inventory.add_vocabulary(data.vocabulary);
  inventory.add_dataset("training", data.train);
  if (data.validation) inventory.add_dataset("validation", *data.validation);
  if (data.test) inventory.add_dataset("test", *data.test);
  return inventory;
}

Dataset read_dataset(const DatasetReader& reader, const std::string& location, Purpose purpose, Reporter& reporter) {
  Dataset dataset = reader.read(read_text(location, reporter), purpose, reporter);
  if (dataset.size() == 0 && purpose == Purpose::supervision) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(location));
  }
  return dataset;
}

Datasets Datasets::read(const Experiment& experiment, const Vocabulary* inherited, PretrainedStore& pretrained) {
  const auto reader = experiment.dataset_reader.build(pretrained);
  // Built even without such data, so that the archive gets the files that it needs.
  const auto evaluation_reader =
      experiment.validation_dataset_reader ? experiment.evaluation_reader().build(pretrained) : reader;
  const auto read = [&](const DatasetReader& with, const char* key, const std::string& location) {
    return (experiment.place / key).blame([&] {
      return read_dataset(with, location, Purpose::supervision, pretrained.reporter());
    });
  };
  Datasets data;
  data.train = read(*reader, "train_data_path", experiment.train_data_path);
  if (const auto& path = experiment.validation_data_path) {
    data.validation = read(*evaluation_reader, "validation_data_path", *path);
  }
  if (const auto& path = experiment.test_data_path) data.test = read(*evaluation_reader, "test_data_path", *path);
  experiment.dataset_reader.place().blame([&] { build_vocabulary(experiment, inherited, data, pretrained); });
  return data;
}

}  // namespace trainer
