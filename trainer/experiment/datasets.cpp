#include "trainer/experiment/datasets.h"

#include <algorithm>

#include "trainer/data/label_checks.h"
#include "trainer/data/unknown_tokens.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

/// The data sets under their names in `datasets_for_vocab_creation`, with the training data first.
using NamedDatasets = std::vector<std::pair<std::string, std::shared_ptr<Dataset>>>;

bool feeds_vocabulary(const Experiment& experiment, const std::string& name) {
  const auto& chosen = experiment.datasets_for_vocab_creation;
  return !chosen || std::ranges::count(*chosen, name) > 0;
}

Vocabulary build_vocabulary(const Experiment& experiment, const Vocabulary* inherited, const NamedDatasets& datasets,
                            PretrainedStore& pretrained) {
  VocabularyCounter counter;
  std::vector<const Dataset*> all;
  for (const auto& [name, dataset] : datasets) {
    all.push_back(dataset.get());
    if (feeds_vocabulary(experiment, name)) dataset->count_words(counter);
    // An inherited vocabulary may have labels that the new training data does not.
    if (inherited == nullptr) pretrained.reporter().diagnose_all(find_unseen_labels(*all.front(), *dataset));
  }
  pretrained.reporter().diagnose_all(find_similar_labels(all));

  Vocabulary vocabulary =
      experiment.vocabulary.place().blame([&] { return experiment.vocabulary.build()->make(counter, pretrained); });
  if (inherited != nullptr) vocabulary.extend(std::exchange(vocabulary, *inherited));
  for (const auto& [name, dataset] : datasets) {
    dataset->add_pretrained_words(vocabulary);
    dataset->index(vocabulary);
    pretrained.reporter().diagnose_all(find_unknown_tokens(*dataset, vocabulary));
  }
  return vocabulary;
}

void require_rows(const BatchSource& source, const std::string& location, Purpose purpose) {
  if (source.size() == 0 && purpose == Purpose::supervision) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(location));
  }
}

std::shared_ptr<Dataset> read_dataset(const DatasetReader& reader, const DataRequest& request, Reporter& reporter,
                                      const Vocabulary& known_words, bool keeps_texts = false) {
  auto dataset = std::make_shared<Dataset>(
      reader.read_location(request.location, request.purpose, reporter, known_words, keeps_texts));
  require_rows(*dataset, request.location, request.purpose);
  return dataset;
}

std::shared_ptr<ExternalSource> open_external(const DatasetReader& reader, DataRequest request, Reporter& reporter) {
  if (request.location == kStandardInput) request.location = "/dev/stdin";  // An external reader needs a path.
  auto source = dynamic_cast<const ExternalReader&>(reader).open(request, reporter);
  require_rows(*source, request.location, request.purpose);
  return source;
}

/// Fills `data` with `read(reader, name, location)` for each file that the config has.
template <class Read>
void read_each(const Experiment& experiment, const DatasetReader& reader, const DatasetReader& evaluation_reader,
               const Read& read, Datasets& data) {
  const auto blamed = [&](const DatasetReader& with, const std::string& name, const std::string& location) {
    return (experiment.place / (name + "_data_path")).blame([&] { return read(with, name, location); });
  };
  data.train = blamed(reader, "train", experiment.train_data_path);
  if (const auto& path = experiment.validation_data_path) {
    data.validation = blamed(evaluation_reader, "validation", *path);
  }
  if (const auto& path = experiment.test_data_path) data.test = blamed(evaluation_reader, "test", *path);
}

Datasets read_external(const Experiment& experiment, const ExternalReader& reader,
                       const DatasetReader& evaluation_reader, const Vocabulary* inherited, Reporter& reporter) {
  std::vector<std::shared_ptr<ExternalSource>> sources;
  std::vector<const ExternalSource*> counted;
  const auto read = [&](const DatasetReader& with, const std::string& name, const std::string& location) {
    sources.push_back(open_external(with, {.location = location, .seed = experiment.random_seed}, reporter));
    if (feeds_vocabulary(experiment, name)) counted.push_back(sources.back().get());
    return sources.back();
  };
  Datasets data;
  read_each(experiment, reader, evaluation_reader, read, data);
  data.vocabulary = reader.build_vocabulary(experiment.place / "vocabulary", counted);
  if (inherited != nullptr) data.vocabulary.extend(std::exchange(data.vocabulary, *inherited));
  for (const auto& source : sources) source->index(data.vocabulary);
  return data;
}

void hold_out_validation(const Experiment& experiment, Datasets& data, Reporter& reporter) {
  if (!experiment.validation_split) return;
  const auto [train, validation] =
      split_off_validation(data.train, data.vocabulary, *experiment.validation_split, experiment.random_seed, reporter);
  data.train = train;
  data.validation = validation;
}

}  // namespace

std::shared_ptr<const BatchSource> read_with_own_labels(const DatasetReader& reader, const DataRequest& request,
                                                        Vocabulary& vocabulary, Reporter& reporter) {
  const auto dataset = read_dataset(reader, request, reporter, vocabulary);
  VocabularyCounter counter;
  dataset->count_words(counter);
  for (const std::string& name_space : counter.namespaces()) {
    for (const auto& [word, times] : counter.by_frequency(name_space)) vocabulary.add(name_space, word);
  }
  dataset->index(vocabulary);
  return dataset;
}

std::shared_ptr<const BatchSource> read_for_model(const DatasetReader& reader, const DataRequest& request,
                                                  const Vocabulary& vocabulary, Reporter& reporter) {
  if (dynamic_cast<const ExternalReader*>(&reader) != nullptr) {
    const std::shared_ptr<ExternalSource> source = open_external(reader, request, reporter);
    source->index(vocabulary);
    return source;
  }
  const auto dataset = read_dataset(reader, request, reporter, vocabulary);
  dataset->index(vocabulary);
  return dataset;
}

Datasets Datasets::read(const Experiment& experiment, const Vocabulary* inherited, const Vocabulary& known_words,
                        PretrainedStore& pretrained) {
  const auto reader = experiment.dataset_reader.build(pretrained);
  // Built even without such data, so that the archive gets the files that it needs.
  const auto evaluation_reader =
      experiment.validation_dataset_reader ? experiment.evaluation_reader().build(pretrained) : reader;
  if (const auto* external = dynamic_cast<const ExternalReader*>(reader.get())) {
    Datasets data = read_external(experiment, *external, *evaluation_reader, inherited, pretrained.reporter());
    hold_out_validation(experiment, data, pretrained.reporter());
    return data;
  }
  NamedDatasets datasets;
  const auto read = [&](const DatasetReader& with, const std::string& name, const std::string& location) {
    const bool is_reported = name == (experiment.validation_split ? "train" : "validation");
    return datasets.emplace_back(name, read_dataset(with, {location}, pretrained.reporter(), known_words, is_reported))
        .second;
  };
  Datasets data;
  read_each(experiment, *reader, *evaluation_reader, read, data);
  data.vocabulary = experiment.dataset_reader.place().blame(
      [&] { return build_vocabulary(experiment, inherited, datasets, pretrained); });
  hold_out_validation(experiment, data, pretrained.reporter());
  return data;
}

}  // namespace trainer
