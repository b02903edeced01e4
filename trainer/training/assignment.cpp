#include "trainer/training/assignment.h"

namespace trainer {

Assignment::Assignment(const Config& config, Registry components, Reporter& reporter)
    : config(config),
      registry(std::move(components)),
      experiment(read_experiment(config, registry)),
      remarks(config.take_findings()),
      pretrained(reporter) {}

void Assignment::load(Reporter& reporter) {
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
    pretrained.adopt(start.value().pretrained_files());
  }
  corpus = Corpus::read(experiment, start ? &start->vocabulary() : nullptr, pretrained);
  reporter.diagnose_all(config.take_findings());
}

std::shared_ptr<Model> Assignment::build_model() {
  if (!start) return experiment.model.build(BuildContext{corpus.vocabulary, pretrained});
  return experiment.model.place().blame([&] { return start.value().build(corpus.vocabulary, pretrained); });
}

Archive Assignment::archive_without_weights() const {
  Json stored = config.value();
  if (start) stored["model"] = start->model_block();
  if (const Vocabulary::Marks& marks = corpus.vocabulary.marks(); marks != Vocabulary::Marks()) {
    if (!stored["vocabulary"].is_object()) stored["vocabulary"] = Json::object();
    stored["vocabulary"].update({{"padding_token", marks.padding}, {"oov_token", marks.unknown}});
  }
  return {stored, corpus.vocabulary.to_files(), {}, {}, pretrained.remembered(), plugins_for_archive(stored, registry)};
}

}  // namespace trainer
