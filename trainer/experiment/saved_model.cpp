#include "trainer/experiment/saved_model.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include "registry/plugin_loader.h"
#include "trainer/base/wording.h"
#include "trainer/io/cache.h"

namespace trainer {
namespace {

/// What a trained model still needs of its config. The rest may use what is not supported, or name plugins by path.
Json parts_for_inference(const Json& config) {
  Json kept = {{"trainer", Json::object()}, {"train_data_path", "unused"}};
  for (const char* key : {"dataset_reader", "validation_dataset_reader", "data_loader", "validation_data_loader",
                          "model", "random_seed", "numpy_seed"}) {
    if (!config.contains(key)) continue;
    Json& block = kept[key] = config.at(key);
    if (block.is_object()) block.erase(std::string_view(key) == "model" ? "initializer" : "batches_per_epoch");
  }
  return kept;
}

/// An archive that AllenNLP wrote for a `from_archive` model has its model's config only in the earlier archive.
Archive read_archive(const std::string& file, Reporter& reporter) {
  constexpr int kLongestChain = 100;
  Archive archive = Archive::read(file);
  for (int depth = 0; const auto earlier = archive_named_by(archive.config.value("model", Json())); ++depth) {
    if (depth == kLongestChain) {
      throw Error(Diagnostic(Code::invalid_archive, "`from_archive` leads in a circle").in(file));
    }
    archive.config["model"] = Archive::read(cached_path(*earlier, reporter)).config.value("model", Json());
  }
  return archive;
}

Vocabulary::Marks marks_in(const Json& config) {
  Vocabulary::Marks marks;
  for (const auto& [key, mark] : {std::pair("padding_token", &marks.padding), {"oov_token", &marks.unknown}}) {
    const Json* given = find_value(config, {"vocabulary", key});
    if (given != nullptr && given->is_string()) *mark = given->get<std::string>();
  }
  return marks;
}

void load_saved_weights(const Model& model, const WeightsFile& weights) {
  NamedTensors state = state_of(model);
  for (const Parameter& parameter : parameters_of(model)) {
    if (!parameter.grows_with_vocabulary || !weights.contains(parameter.name)) continue;
    const torch::Tensor& stored = weights.view(parameter.name);
    if (stored.dim() == 2 && stored.size(0) < parameter.tensor.size(0)) {
      state[parameter.name] = parameter.tensor.detach().narrow(0, 0, stored.size(0));
    }
  }
  load_state(state, weights);
  // PyTorch also saves a tied parameter's other names, and older transformers saved their positions.
  const auto all_names = model.named_parameters();
  std::vector<std::string> surplus = weights.tensor_names();
  std::erase_if(surplus, [&](const std::string& name) {
    return state.contains(name) || all_names.contains(name) || name.ends_with("embeddings.position_ids");
  });
  if (surplus.empty()) return;
  throw Error(Code::invalid_weights,
              fmt::format("`{}` has {}, for which the model has no place", weights.name(), quote_all(surplus, 4)));
}

struct FromArchiveOptions {
  Place place;
  std::string archive_file;

  void describe(Fields& field) {
    field("archive_file", archive_file, "A `model.tar.gz`, ours or AllenNLP's, or a run's folder.")
        .required()
        .not_empty();
  }

  void check() const {
    const Place initializer = place / "initializer";
    if (initializer.given()) {
      place.report(initializer.diagnose(Code::conflicting_options, "the archive has the first weights"));
    }
  }
};

}  // namespace

SavedModel::SavedModel(const std::string& location, const std::vector<std::string>& overrides, Registry& registry,
                       Reporter& reporter)
    : file_(Archive::file_at(cached_path(location, reporter))),
      archive_(read_archive(file_, reporter)),
      config_({file_ + "!config.json", to_text(parts_for_inference(archive_.config), 2)}, overrides),
      vocabulary_(Vocabulary::from_files(archive_.vocabulary, marks_in(archive_.config))) {
  load_plugins_of(config_, registry);
  for (const std::string& name : archive_.plugins) {
    try {
      load_installed_plugin(name, registry);
    } catch (Error& error) {
      error.diagnostics().front().in(file_).with_note("the archive needs it");
      throw;
    }
  }
  experiment_ = read_config<Experiment>(config_, registry);
  report_findings(reporter);
}

void SavedModel::report_findings(Reporter& reporter) const {
  // The notes on the archive's own config were made before it was trained, if we trained it.
  const bool is_ours = archive_.weights_name.ends_with(".safetensors");
  for (const Diagnostic& warning : config_.take_findings()) {
    if (!warning.span.file.starts_with(file_) || (!is_ours && warning.code != Code::ignored_key)) {
      reporter.diagnose(warning);
    }
  }
}

std::shared_ptr<Model> SavedModel::build(const Vocabulary& vocabulary, PretrainedStore& pretrained,
                                         const std::optional<WeightsFile>& other_weights) const {
  std::shared_ptr<Model> model = experiment_.model.build(BuildContext{vocabulary, pretrained, /*restoring=*/true});
  report_findings(pretrained.reporter());
  for (const Parameter& parameter : parameters_of(*model)) {
    if (std::ranges::count(archive_.pruned, parameter.name) > 0) prune(parameter);
  }
  load_saved_weights(
      *model, other_weights ? *other_weights : WeightsFile(file_ + "!" + archive_.weights_name, archive_.weights));
  return model;
}

std::vector<std::string> plugins_for_archive(const Json& config, const Registry& registry) {
  const Config kept({"config.json", to_text(parts_for_inference(config))});
  std::ignore = read_config<Experiment>(kept, registry);
  return {kept.plugins_in_use().begin(), kept.plugins_in_use().end()};
}

std::optional<std::string> archive_named_by(const Json& model) {
  if (!model.is_object() || model.value("type", Json()) != "from_archive") return std::nullopt;
  const Json file = model.value("archive_file", Json());
  return file.is_string() ? std::optional(file.get<std::string>()) : std::nullopt;
}

void register_from_archive(Registry& registry) {
  registry.add_made<Model, FromArchiveOptions>(
      "from_archive", "A trained model, to train further. Its vocabulary and embeddings get the new data's words.",
      [](const FromArchiveOptions&, const BuildContext&) -> std::shared_ptr<Model> {
        throw Error(Code::conflicting_options,
                    "`from_archive` must be the config's own `model`, and cannot be a part of one");
      });
}

}  // namespace trainer
