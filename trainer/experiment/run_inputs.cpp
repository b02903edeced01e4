#include "trainer/experiment/run_inputs.h"

#include "registry/plugin_loader.h"
#include "trainer/experiment/python_choice.h"
#include "trainer/io/revision.h"
#include "trainer/transformers/backbone_name.h"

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
      start.emplace(*file, std::vector{to_text(changes)}, registry, reporter, runs_in_python(config));
    });
    if (start.value().is_in_python() && !runs_in_python(config)) {  // Then its reader must be AllenNLP's too.
      if (start.value().model_block().value("type", Json()) != kPythonPlugin) {
        use_allennlp_types(config.value(), registry);
      }
      experiment = read_config<Experiment>(config, registry);
      std::ignore = config.take_findings();
    }
    if (start.value().is_in_python() != runs_in_python(config)) {
      throw Error(experiment.dataset_reader.place().diagnose(
          Code::conflicting_options, "the archive's model has the type `python`, so the reader must have it too"));
    }
    start.value().add_pretrained_files_to(pretrained);
  }
  backbone_plugins =
      start ? start->check_backbones(registry, pretrained) : check_backbones(config, registry, pretrained);
  if (const auto choice = describe_choice(config, registry)) reporter.say(*choice);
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
  for (const std::string& name : backbone_plugins) {
    if (std::ranges::count(archive.plugins, name) == 0) archive.plugins.push_back(name);
  }
  if (runs_in_python(config)) archive.python_packages = registry.python().package_names();
  if (start) archive.commits.insert(start->commits().begin(), start->commits().end());
  for (const std::string& name : data.vocabulary.namespaces()) {
    archive.vocabulary_sizes[name] = data.vocabulary.size(name);
  }
  return archive;
}

}  // namespace trainer
