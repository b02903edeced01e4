#include "trainer/experiment/saved_model.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include "registry/plugin_loader.h"
#include "trainer/base/wording.h"
#include "trainer/experiment/python_choice.h"
#include "trainer/io/cache.h"
#include "trainer/io/revision.h"
#include "trainer/transformers/backbone_name.h"

namespace trainer {
namespace {

constexpr const char* kSelfContainedNote = "an archive that trainer wrote is self-contained";

/// The precision and determinism keys of `trainer` that applied during validation.
Json numerics_of_validation(const Json& config) {
  const auto is_on = [&](const char* key) {
    const Json* value = find_value(config, {"trainer", key});
    return value != nullptr && (*value == true || *value == 1);
  };
  std::vector<const char*> keys = {"tf32", "deterministic"};
  if (is_on("use_amp_in_validation")) keys.insert(keys.end(), {"use_amp", "amp_dtype", "use_amp_in_validation"});
  Json kept = Json::object();
  for (const char* key : keys) {
    if (const Json* value = find_value(config, {"trainer", key})) kept[key] = *value;
  }
  return kept;
}

/// The parts of a config that inference needs. The rest may use unsupported options, or name plugins by path.
Json parts_for_inference(const Json& config) {
  Json kept = {{"trainer", numerics_of_validation(config)}, {"train_data_path", "unused"}};
  for (const char* key : {"dataset_reader", "validation_dataset_reader", "data_loader", "validation_data_loader",
                          "model", "random_seed", "numpy_seed"}) {
    if (!config.contains(key)) continue;
    Json& block = kept[key] = config.at(key);
    if (std::string_view(key).ends_with("_seed") && !block.is_number()) {
      kept.erase(key);
      continue;
    }
    if (!block.is_object() || block.value("type", Json()) == kPythonPlugin) continue;  // Its keys are the user's own.
    block.erase(std::string_view(key) == "model" ? "initializer" : "batches_per_epoch");
  }
  return kept;
}

bool is_supported_loader(const Json& block, const Registry& registry) {
  try {
    const Config config({"data_loader", to_text(block)});
    std::ignore = read_config<DataLoader>(config, registry);
    std::ignore = config.take_findings();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Leaves `parts` with the one loader that evaluation uses. Returns false if a default loader had to replace it.
bool keep_evaluation_loader(Json& parts, const Registry& registry) {
  const Json validation = parts.value("validation_data_loader", Json());
  const Json loader = validation.is_null() ? parts.value("data_loader", Json()) : validation;
  const bool is_supported = is_supported_loader(loader, registry);
  const Json plain = {{"batch_size", kDefaultInferenceBatchSize}};
  parts["data_loader"] = is_supported ? loader : plain;
  if (!validation.is_null()) parts["validation_data_loader"] = parts["data_loader"];
  return is_supported;
}

Vocabulary::Marks marks_in(const Json& config) {
  Vocabulary::Marks marks;
  for (const auto& [key, mark] : {std::pair("padding_token", &marks.padding), {"oov_token", &marks.unknown}}) {
    const Json* given = find_value(config, {"vocabulary", key});
    if (given != nullptr && given->is_string()) *mark = given->get<std::string>();
  }
  return marks;
}

/// AllenNLP's archive of a `from_archive` model has only the new data's vocabulary, and no config of its model. Both
/// are completed from the earlier archive, as AllenNLP does when it loads one.
Archive read_archive(const std::string& file, Reporter& reporter, int depth = 0) {
  constexpr int kMaxChainLength = 100;
  Archive archive = Archive::read(file);
  const std::optional<std::string> earlier_file = archive_named_by(archive.config.value("model", Json()));
  if (!earlier_file) return archive;
  if (archive.is_ours) {
    throw Error(
        Diagnostic(Code::invalid_archive, fmt::format("the archive's model is in another file, `{}`", *earlier_file))
            .in(file)
            .with_note(kSelfContainedNote));
  }
  if (depth == kMaxChainLength) {
    throw Error(Diagnostic(Code::invalid_archive, "the `from_archive` references form a cycle").in(file));
  }
  Archive earlier;
  at_line(file, 0, [&] { earlier = read_archive(cached_path(*earlier_file, reporter), reporter, depth + 1); });
  Vocabulary words = Vocabulary::from_files(earlier.vocabulary, marks_in(earlier.config));
  words.extend(Vocabulary::from_files(archive.vocabulary, marks_in(archive.config)));
  archive.vocabulary = words.to_files();
  for (const char* key : {"model", "vocabulary"}) archive.config[key] = earlier.config.value(key, Json());
  return archive;
}

std::pair<std::string, Archive> fetch_archive(const std::string& location, Reporter& reporter) {
  const std::string file = Archive::file_at(cached_path(location, reporter));
  return {file, read_archive(file, reporter)};
}

Diagnostic ask_for_packages(const Archive& archive) {
  std::vector<std::string> flags;
  for (const std::string& name : archive.python_packages) flags.push_back("--include-package " + name);
  return Diagnostic(Code::invalid_plugin, "the model runs in Python, and no Python package is included")
      .with_note("for safety, an archive cannot load Python packages by itself")
      .with_help(fmt::format("pass `{}`", flags.empty() ? "--include-package allennlp_models" : join(flags, " ")));
}

void check_vocabulary_sizes(const Archive& archive, const Vocabulary& vocabulary, const std::string& file) {
  for (const auto& [name, size] : archive.vocabulary_sizes) {
    if (vocabulary.size(name) == size) continue;
    throw Error(
        Diagnostic(Code::size_mismatch, fmt::format("the vocabulary has {} in `{}`, but the weights are for {}",
                                                    counted(vocabulary.size(name), "entry", "entries"), name, size))
            .in(fmt::format("{}!vocabulary/{}.txt", file, name)));
  }
}

/// The stored shapes of the buffers, except for buffers with a dimension that is the size of a grown namespace.
BufferShapes saved_buffer_shapes(const Model& model, const WeightsFile& weights, const Vocabulary& saved,
                                 const Vocabulary& now) {
  BufferShapes shapes;
  for (const auto& [name, buffer] : model.named_buffers().pairs()) {
    const auto has_grown_with = [&](const std::string& name_space) {
      return saved.size(name_space) != now.size(name_space) &&
             std::ranges::count(buffer.sizes(), now.size(name_space)) > 0;
    };
    if (weights.contains(name) && std::ranges::none_of(now.namespaces(), has_grown_with)) {
      shapes[name] = weights.view(name).sizes().vec();
    }
  }
  return shapes;
}

/// An embedding may have more rows than are stored, but only if a namespace grew likewise from `saved` to `now`.
void load_saved_weights(const Model& model, const WeightsFile& weights, const Vocabulary& saved,
                        const Vocabulary& now) {
  resize_buffers(model, saved_buffer_shapes(model, weights, saved, now));
  NamedTensors state = state_of(model);
  for (const Parameter& parameter : parameters_of(model)) {
    if (!parameter.grows_with_vocabulary || !weights.contains(parameter.name)) continue;
    const torch::Tensor& stored = weights.view(parameter.name);
    const auto grew_likewise = [&](const std::string& name) {
      return saved.size(name) == stored.size(0) && now.size(name) == parameter.tensor.size(0);
    };
    if (stored.dim() == 2 && std::ranges::any_of(saved.namespaces(), grew_likewise)) {
      state[parameter.name] = parameter.tensor.detach().narrow(0, 0, stored.size(0));
    }
  }
  load_state(state, weights);
  // PyTorch also saves a tied parameter's other names, and older `transformers` saved `position_ids`.
  const auto all_names = model.named_parameters();
  std::vector<std::string> surplus = weights.tensor_names();
  std::erase_if(surplus, [&](const std::string& name) {
    return state.contains(name) || all_names.contains(name) || name.ends_with("embeddings.position_ids");
  });
  if (surplus.empty()) return;
  throw Error(Code::invalid_weights,
              fmt::format("`{}` has {}, which the model does not have", weights.name(), quote_all(surplus, 4)));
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
      place.report(initializer.diagnose(Code::conflicting_options,
                                        "`initializer` cannot be used, since the archive provides the weights"));
    }
  }
};

}  // namespace

SavedModel::SavedModel(const std::string& location, const std::vector<std::string>& overrides, Registry& registry,
                       Reporter& reporter, bool in_python)
    : SavedModel(fetch_archive(location, reporter), overrides, registry, reporter, in_python) {}

SavedModel::SavedModel(std::pair<std::string, Archive> named, const std::vector<std::string>& overrides,
                       Registry& registry, Reporter& reporter, bool in_python)
    : file_(std::move(named.first)),
      overrides_(overrides),
      archive_(std::move(named.second)),
      config_(open_config(registry, in_python)),
      vocabulary_(Vocabulary::from_files(archive_.vocabulary, marks_in(archive_.config))) {
  check_vocabulary_sizes(archive_, vocabulary_, file_);
  experiment_ = read_experiment(config_, registry);
  try {
    report_findings(reporter);
  } catch (const Error&) {
    if (missing_plugin_) throw Error(*missing_plugin_);
    throw;
  }
}

bool SavedModel::is_in_python() const { return runs_in_python(config_); }

Config SavedModel::open_config(Registry& registry, bool in_python) {
  in_python = in_python || std::ranges::count(archive_.plugins, kPythonPlugin) > 0;
  if (in_python && registry.python().packages.empty()) throw Error(ask_for_packages(archive_).in(file_));
  for (const std::string& name : archive_.plugins) {
    try {
      load_installed_plugin(name, registry);
    } catch (Error& error) {
      missing_plugin_ = error.diagnostics().front().in(file_).with_note("the archive needs it");
    }
  }
  Json parts = parts_for_inference(archive_.config);
  if (in_python) parts["plugins"] = {kPythonPlugin};
  has_own_loader_ = keep_evaluation_loader(parts, registry);
  return Config({file_ + "!config.json", to_text(parts, 2)}, overrides_);
}

std::function<void(const std::string&)> SavedModel::pretrained_guard() const {
  if (!archive_.is_ours) return {};
  return
      [file = file_, overrides = join(overrides_, "\n"), own = keys_of(archive_.pretrained)](const std::string& model) {
        if (std::ranges::count(own, model) > 0 || overrides.find(model) != std::string::npos) return;
        throw Error(Diagnostic(Code::invalid_archive,
                               fmt::format("the archive has no files of the pretrained model `{}`", model))
                        .in(file)
                        .with_note(kSelfContainedNote));
      };
}

void SavedModel::add_pretrained_files_to(PretrainedStore& store) const {
  store.adopt(archive_.pretrained);
  store.pin(revisions_of(config_));
}

PretrainedStore SavedModel::own_store(Reporter& reporter) const {
  PretrainedStore store(reporter);
  add_pretrained_files_to(store);
  store.guard(pretrained_guard());
  return store;
}

void SavedModel::report_findings(Reporter& reporter) const {
  // If this program trained the model, the warnings about the archive's own config were already shown then.
  for (const Diagnostic& warning : config_.take_findings()) {
    if (!warning.span.file.starts_with(file_) || (!archive_.is_ours && warning.code != Code::ignored_key)) {
      reporter.diagnose(warning);
    }
  }
}

std::shared_ptr<Model> SavedModel::build(const Vocabulary& vocabulary, PretrainedStore& pretrained,
                                         const std::optional<WeightsFile>& other_weights) const {
  auto earlier_guard = pretrained.guard(pretrained_guard());
  const bool restoring = other_weights || !archive_.weights_name.empty();
  std::shared_ptr<Model> model = experiment_.model.build(BuildContext{vocabulary, pretrained, restoring});
  pretrained.guard(std::move(earlier_guard));
  report_findings(pretrained.reporter());
  if (!restoring) return model;
  for (const Parameter& parameter : parameters_of(*model)) {
    if (std::ranges::count(archive_.pruned, parameter.name) > 0) prune(parameter);
  }
  load_saved_weights(
      *model, other_weights ? *other_weights : WeightsFile(file_ + "!" + archive_.weights_name, archive_.weights),
      vocabulary_, vocabulary);
  return model;
}

std::set<std::string> SavedModel::check_backbones(const Registry& registry, PretrainedStore& pretrained) const {
  try {
    return trainer::check_backbones(config_, registry, pretrained);
  } catch (const Error&) {
    if (missing_plugin_) throw Error(*missing_plugin_);
    throw;
  }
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
      "from_archive",
      "Fine-tunes a trained model. Its vocabulary and embeddings are extended with the new data's words.",
      [](const FromArchiveOptions&, const BuildContext&) -> std::shared_ptr<Model> {
        throw Error(Code::conflicting_options,
                    "`from_archive` must be the config's top-level `model`, and cannot be nested in one");
      });
}

}  // namespace trainer
