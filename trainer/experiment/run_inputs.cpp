#include "trainer/experiment/run_inputs.h"

namespace trainer {

RunInputs::RunInputs(const Config& config, Registry components, Reporter& reporter)
    : config(config),
      registry(std::move(components)),
      experiment(read_experiment(config, registry)),
      warnings(config.take_findings()),
      pretrained(reporter) {}

void RunInputs::load(Reporter& reporter) {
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
  data = Datasets::read(experiment, start ? &start->vocabulary() : nullptr, pretrained);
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
  return {stored, data.vocabulary.to_files(), {}, {}, pretrained.remembered(), plugins_for_archive(stored, registry)};
}

}  // namespace trainer
