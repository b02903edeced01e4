// The readers, vocabularies and models that the real AllenNLP builds.

#include <fmt/format.h>

#include "plugins/python/python.h"
#include "plugins/python/python_model.h"
#include "plugins/python/python_source.h"
#include "plugins/python/signatures.h"
#include "registry/plugin_loader.h"
#include "trainer/experiment/callback.h"
#include "trainer/io/location.h"
#include "trainer/text/vocabulary_sources.h"

namespace trainer::python {
namespace {

class AllenNlpReader final : public ExternalReader {
 public:
  explicit AllenNlpReader(const Json& block)
      : reader_(explaining(Code::invalid_config, "building the reader",
                           [&] { return call_host("allennlp_data", "Reader", {block}); })) {}

  [[nodiscard]] std::shared_ptr<ExternalSource> open(const DataRequest& request, Reporter& reporter) const override {
    const std::string& path = request.location;
    if (request.purpose == Purpose::supervision) {
      return open_source(path, [&] { return reader_.call("open", {path, request.seed}); });
    }
    const Place block = place().root() / "model";
    const Json model = block.value().is_string() ? block.value() : (block / "type").value();
    const Json predictor = request.predictor.name ? Json(*request.predictor.name) : Json();
    const bool takes_lines = explaining(Code::unknown_type, "finding the predictor",
                                        [&] { return reader_.call("takes_lines", {model, predictor}); });
    if (request.predictor.use_dataset_reader || !takes_lines) {
      return open_source(path, [&] { return reader_.call("open_to_predict", {path, request.seed, model, predictor}); });
    }
    Json lines = Json::array();
    std::vector<int64_t> numbers;
    open_text(path, reporter).for_each_line([&](std::string_view line, int number) {
      if (trimmed(line).empty()) return;
      lines.push_back(line);
      numbers.push_back(number);
    });
    return open_source(path, [&] { return reader_.call("open_lines", {lines, model, predictor}); }, numbers);
  }

  [[nodiscard]] Vocabulary build_vocabulary(const Place& block,
                                            const std::vector<const ExternalSource*>& sources) const override {
    std::vector<Object> objects;
    for (const ExternalSource* source : sources) objects.push_back(dynamic_cast<const PythonSource&>(*source).object());
    const Json options = block.given() ? block.value() : Json::object();
    return block.blame([&] {
      return vocabulary_from_json(explaining(Code::invalid_config, "building the vocabulary", [&] {
        return call_host("allennlp_data", "build_vocabulary", {options}, objects);
      }));
    });
  }

 private:
  Object reader_;
};

/// A placeholder for `track_epoch_callback`. `PythonModel` sets the epoch, since a callback cannot change the model.
struct EpochTracker final : Callback {};

bool tracks_epoch(const Place& root) {
  return std::ranges::any_of((root / "trainer" / "callbacks").value(), [](const Json& callback) {
    return (callback.is_object() ? callback.value("type", Json()) : callback) == "track_epoch_callback";
  });
}

using EntryReader = std::any (*)(const Signatures&, const Json& signature, Fields&, const Node*);

std::any read_allennlp_model(const Signatures& signatures, const Json& signature, Fields& fields, const Node* node) {
  // A penalty in the loss would give unused parameters a gradient, and so hide them. Ours is added after the reduction.
  Model::CommonOptions common;
  fields("regularizer", common.regularizer, "Adds a penalty on the weights to the training loss.");
  signatures.declare(signature, fields, {"regularizer"});
  if (node == nullptr || !fields.read(*node)) return {};
  return Model::Factory([common, block = arguments_in(node->value, {"regularizer"}),
                         tracks = tracks_epoch(node->place.root())](const BuildContext& context) {
    const auto build = [&] {
      return call_host("allennlp_model", "AllenNlpModel",
                       {block, vocabulary_to_json(context.vocabulary), context.restoring});
    };
    auto model = std::make_shared<PythonModel>(build, tracks);
    model->adopt(common, context);
    return model;
  });
}

std::any read_allennlp_reader(const Signatures& signatures, const Json& signature, Fields& fields, const Node* node) {
  signatures.declare(signature, fields);
  if (node == nullptr || !fields.read(*node)) return {};
  return DatasetReader::Factory(
      [block = node->value](PretrainedStore&) { return std::make_shared<AllenNlpReader>(block); });
}

/// Returns no factory, since `AllenNlpReader` builds the vocabulary from the instances.
std::any read_allennlp_vocabulary(const Signatures& signatures, const Json& signature, Fields& fields,
                                  const Node* node) {
  signatures.declare(signature, fields);
  if (node != nullptr) std::ignore = fields.read(*node);
  return {};
}

std::shared_ptr<const Signatures> load_signatures(const Json& config, const Registry& registry) {
  include_packages(registry);
  return std::make_shared<const Signatures>(explaining(Code::invalid_plugin, "importing the packages", [&] {
    return call_host("allennlp_types", "catalog", {config});
  }));
}

void replace_types(const Kind& kind, const std::shared_ptr<const Signatures>& signatures, EntryReader read,
                   Registry& registry) {
  const std::string name(kind.name);
  Registry::Family family = signatures->registry().families().at(name);
  for (auto& [type, entry] : family.types) {
    const Json& signature = signatures->kinds().at(name).at("types").at(type);
    entry.read = [signatures, &signature, read](Fields& fields, const Node* node) {
      return read(*signatures, signature, fields, node);
    };
  }
  for (const auto& [type, entry] : registry.families().at(name).types) {
    if (type == "from_archive" || type == kPythonPlugin) family.types[type] = entry;
  }
  registry.replace_family(name, std::move(family));
}

}  // namespace

void use_allennlp(const Json& config, Registry& registry) {
  const auto signatures = load_signatures(config, registry);
  replace_types(Model::kKind, signatures, read_allennlp_model, registry);
  replace_types(DatasetReader::kKind, signatures, read_allennlp_reader, registry);
  replace_types(VocabularySource::kKind, signatures, read_allennlp_vocabulary, registry);
  if (registry.families().at("callback").types.contains("track_epoch_callback")) return;
  registry.add_made<Callback, NoOptions>("track_epoch_callback", "Sets the model's `epoch`.",
                                         [](const NoOptions&) { return std::make_shared<EpochTracker>(); });
}

void describe_allennlp(Registry& registry) {
  if (call_host("allennlp_imports", "is_installed") == false) return;
  const auto signatures = load_signatures(nullptr, registry);
  for (const auto& [kind, theirs] : signatures->registry().families()) {
    Registry::Family family = registry.families().contains(kind) ? registry.families().at(kind) : theirs;
    for (const auto& [type, entry] : theirs.types) {
      if (family.types.contains(type) && family.types.at(type).plugin != kPythonPlugin) continue;
      const auto read = [signatures, declare = entry.read](Fields& fields, const Node* node) {
        return declare(fields, node);
      };
      family.types[type] = {entry.doc, read, entry.plugin};
    }
    registry.replace_family(kind, std::move(family));
  }
}

}  // namespace trainer::python
