#include "trainer/experiment/run_inputs.h"

#include "trainer/io/revision.h"

namespace trainer {

RunInputs::RunInputs(const Config& config, Registry components, Reporter& reporter)
    : config(config),
      registry(std::move(components)),
      experiment(read_experiment(config, registry)),
      warnings(config.take_findings()),
      pretrained(reporter) {
  pretrained.pin(revisions_of(config));
}

void RunInputs::load(Reporter& reporter, const Vocabulary& known_words) {
  pretrained.report_to(reporter);
  const Json& model = config.value().at("model");
  if (const auto file = archive_named_by(model)) {
    Json changes = Json::object();
    for (const std::string key : {"regularizer", "metrics"}) {
      if (model.contains(key)) changes["model." + key] = model.at(key);
    }
    (experiment.model.place() / "archive_file").blame([&] {
      start.emplace(*file, std::vector{to_text(changes)}, registry, reporter);
    });
    start.value().lend_files(pretrained);
  }
  data = Datasets::read(experiment, start ? &start->vocabulary() : nullptr, start ? start->vocabulary() : known_words,
                        pretrained);
  reporter.diagnose_all(config.take_findings());
}

std::shared_ptr<Model> RunInputs::build_model() {
  if (!start) return experiment.model.build(BuildContext{data.vocabulary, pretrained});
  return experiment.model.place().blame([&] { return start.value().build(data.vocabulary, pretrained); });
}

Archive RunInputs::archive_without_weights() const {
  Json stored = config.value();
  if (start) stored["model"] = start->model_block();
  if (const Vocabulary::Marks& marks = data.vocabulary.marks(); marks != Vocabulary::Marks()) {
    if (!stored["vocabulary"].is_object()) stored["vocabulary"] = Json::object();
    stored["vocabulary"].update({{"padding_token", marks.padding}, {"oov_token", marks.unknown}});
  }
  Archive archive{.config = stored,
                  .vocabulary = data.vocabulary.to_files(),
                  .weights = {},
                  .pretrained = pretrained.remembered(),
                  .plugins = plugins_for_archive(stored, registry),
                  .commits = pretrained.commits()};
  if (start) archive.commits.insert(start->commits().begin(), start->commits().end());
  for (const std::string& name : data.vocabulary.namespaces()) {
    archive.vocabulary_sizes[name] = data.vocabulary.size(name);
  }
  return archive;
}

}  // namespace trainer
