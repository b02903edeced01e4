#include "trainer/training/corpus.h"

#include <algorithm>
#include <format>

#include "trainer/data/similar_labels.h"
#include "trainer/io/cache.h"

namespace trainer {
namespace {

void build_vocabulary(const Experiment& experiment, Corpus& corpus, Reporter& reporter) {
  std::vector<std::pair<std::string, Dataset*>> datasets = {{"train", &corpus.train}};
  if (corpus.validation) datasets.emplace_back("validation", &*corpus.validation);
  if (corpus.test) datasets.emplace_back("test", &*corpus.test);

  const auto& chosen = experiment.datasets_for_vocab_creation;
  VocabularyCounter counter;
  std::vector<const Dataset*> all;
  for (const auto& [name, dataset] : datasets) {
    all.push_back(dataset);
    if (!chosen || std::ranges::count(*chosen, name) > 0) dataset->count_words(counter, corpus.vocabulary);
  }
  reporter.diagnose_all(find_similar_labels(all));
  counter.add_to(corpus.vocabulary);
  for (const auto& [name, dataset] : datasets) dataset->index(corpus.vocabulary);
}

}  // namespace

Dataset read_dataset(const DatasetReader& reader, const std::string& location, Purpose purpose, Reporter& reporter) {
  Dataset dataset = reader.read(TextFile::read(cached_path(location, reporter)), purpose);
  if (dataset.size() == 0 && purpose == Purpose::supervision) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(location));
  }
  return dataset;
}

Corpus Corpus::read(const Experiment& experiment, PretrainedStore& pretrained, Reporter& reporter) {
  const auto reader = experiment.dataset_reader.build(pretrained);
  // Built even without such data, so that the archive gets the files that it needs.
  const auto evaluation_reader =
      experiment.validation_dataset_reader ? experiment.evaluation_reader().build(pretrained) : reader;
  const auto read = [&](const DatasetReader& with, const char* key, const std::string& location) {
    return (experiment.place / key).blame([&] { return read_dataset(with, location, Purpose::supervision, reporter); });
  };
  Corpus corpus{{}, read(*reader, "train_data_path", experiment.train_data_path), {}, {}};
  if (const auto& path = experiment.validation_data_path) {
    corpus.validation = read(*evaluation_reader, "validation_data_path", *path);
  }
  if (const auto& path = experiment.test_data_path) corpus.test = read(*evaluation_reader, "test_data_path", *path);
  experiment.dataset_reader.place().blame([&] { build_vocabulary(experiment, corpus, reporter); });
  return corpus;
}

}  // namespace trainer
