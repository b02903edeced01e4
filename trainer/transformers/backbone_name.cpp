#include "trainer/transformers/backbone_name.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr const char* kBackboneTopic = "backbone";

template <class Value>
const Value& for_model_type(const std::map<std::string, Value>& types, const PretrainedSettings& settings,
                            const std::string& model, const Place& place) {
  const Json type = settings.get("model_type", "bert");
  if (type.is_string() && types.contains(type.get<std::string>())) return types.at(type.get<std::string>());
  throw Error(
      place
          .diagnose(
              Code::invalid_pretrained,
              fmt::format("`{}` has `model_type: {}`, for which there is no native backbone", model, to_text(type)))
          .with_note("the supported model types are " + quote_all(keys_of(types), types.size()))
          .with_help("to run the model in `transformers`, give it to AllenNLP's `pretrained_transformer` embedder: add "
                     "`plugins: ['python']` to the config, and pass `--include-package allennlp_models`"));
}

const std::map<std::string, Registry::Entry>& backbones_in(const Registry& registry) {
  static const std::map<std::string, Registry::Entry> none;
  const auto found = registry.families().find(Backbone::kKind.name);
  return found == registry.families().end() ? none : found->second.types;
}

}  // namespace

PretrainedSettings BackboneName::settings(PretrainedStore& pretrained) const {
  return PretrainedSettings(pretrained.get(name_, "config.json"));
}

std::shared_ptr<Backbone> BackboneName::build(const BackboneSetup& setup) const {
  return for_model_type(types_, setup.settings, name_, place_)(setup);
}

void Codec<BackboneName>::read(const Node& node, BackboneName& name) {
  Codec<std::string>::read(node, name.name_);
  name.place_ = node.place;
  if (!name.name_.empty() && node.place.given()) node.place.share(kBackboneTopic, name.name_);
  const Json no_options = Json::object();
  const Node block{no_options, node.place, node.registry};
  for (const auto& [type, entry] : backbones_in(node.registry)) {
    Fields fields;
    name.types_[type] = std::any_cast<Backbone::Factory>(entry.read(fields, &block));
  }
}

std::set<std::string> check_backbones(const Config& config, const Registry& registry, PretrainedStore& pretrained) {
  std::set<std::string> plugins;
  for (const auto& [model, place] : config.places_sharing(kBackboneTopic)) {
    const PretrainedSettings settings(place.blame([&] { return pretrained.get(model, "config.json"); }));
    plugins.insert(for_model_type(backbones_in(registry), settings, model, place).plugin);
  }
  plugins.erase("");
  return plugins;
}

}  // namespace trainer
