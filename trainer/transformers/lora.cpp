#include "trainer/transformers/lora.h"

#include <fmt/format.h>
#include <torch/nn/init.h>
#include <torch/utils.h>

#include <cmath>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/nn/parameters.h"

namespace trainer {
namespace {

using LinearLayers = std::map<std::string, std::shared_ptr<LoadedLinear>>;

bool has_dotted_suffix(const std::string& name, const std::string& suffix) {
  return name == suffix || name.ends_with("." + suffix);
}

/// The linear layers that the backbone's forward pass runs, which leaves out the pooler.
LinearLayers linear_layers(const Backbone& backbone) {
  LinearLayers layers;
  for (const auto& [name, module] : backbone.named_modules("", /*include_self=*/false).pairs()) {
    auto layer = std::dynamic_pointer_cast<LoadedLinear>(module);
    if (layer && name != backbone.architecture().pooler) layers[name] = std::move(layer);
  }
  return layers;
}

/// Whether the first number in `name` is one of `indices`.
bool is_in_layers(const std::string& name, const std::vector<int64_t>& indices) {
  static const Regex number(R"(\.(\d+)\.)");
  const std::vector<std::string> found = number.captures(name);
  return !found.empty() && std::ranges::count(indices, std::stoll(found[1])) > 0;
}

[[noreturn]] void refuse_choice(const Place& place, const std::string& message, const LinearLayers& layers) {
  std::set<std::string> suffixes;
  for (const auto& [name, layer] : layers) suffixes.insert(name.substr(name.rfind('.') + 1));
  throw Error(place.diagnose(Code::unmatched_regex, message)
                  .with_help("the linear layers' names end in " +
                             quote_all({suffixes.begin(), suffixes.end()}, suffixes.size())));
}

void check_choice(const LayerChoice& choice, const Place& place, const LinearLayers& layers) {
  for (const std::string& suffix : choice.suffixes) {
    if (std::ranges::none_of(keys_of(layers),
                             [&](const std::string& name) { return has_dotted_suffix(name, suffix); })) {
      refuse_choice(place, fmt::format("the model's forward pass has no linear layer `{}`", suffix), layers);
    }
  }
}

}  // namespace

bool LayerChoice::has(const std::string& name) const {
  if (regex) return regex->matches(name);
  return std::ranges::any_of(suffixes, [&](const std::string& suffix) { return has_dotted_suffix(name, suffix); });
}

void Codec<LayerChoice>::read(const Node& node, LayerChoice& choice) {
  if (!node.value.is_string()) {
    Codec<std::vector<std::string>>::read(node, choice.suffixes);
    return;
  }
  Regex given;
  Codec<Regex>::read(node, given);
  if (node.place.is_valid()) choice.regex.emplace(node.value == "all-linear" ? "." : "^(?:" + given.pattern() + ")$");
}

Json Codec<LayerChoice>::schema() {
  return {{"anyOf", {Codec<std::vector<std::string>>::schema(), Codec<std::string>::schema()}}};
}

void LoraOptions::describe(Fields& field) {
  field("r", r, "The rank of each adapter.").at_least(1).at_most(1 << 16);
  field("lora_alpha", lora_alpha, "An adapter's output is scaled by `lora_alpha` / `r`.").above(0).fits_float32();
  field("lora_dropout", lora_dropout, "Applied to each adapter's input.").at_least(0).below(1);
  field("target_modules", target_modules,
        "Suffixes of linear layers' names, one regex for the whole name, or `all-linear`. By default, the queries and "
        "values.");
  field("exclude_modules", exclude_modules, "Layers to leave out, in the same form.");
  field("layers_to_transform", layers_to_transform, "Adapts only the layers with these indices.").at_least(0);
  field("bias", bias, "Which of the transformer's biases are trained too.").one_of({"none", "all", "lora_only"});
  field("use_rslora", use_rslora, "Scales by `lora_alpha` over the square root of `r`.");
  field.ignored("task_type", "the model's type decides the task");
  field.ignored("modules_to_save", "every module outside the transformer is trained and saved");
  field.unsupported("use_dora", false);
  field.unsupported("init_lora_weights", true);
}

void LoraOptions::apply_to(const Backbone& backbone) const {
  const LinearLayers layers = linear_layers(backbone);
  const LayerChoice targets = target_modules.value_or(LayerChoice{backbone.architecture().lora_targets, {}});
  check_choice(targets, place / "target_modules", layers);
  if (exclude_modules) check_choice(*exclude_modules, place / "exclude_modules", layers);

  for (const Parameter& parameter : parameters_of(backbone)) {
    if (!is_pruned(parameter.tensor)) {
      parameter.tensor.set_requires_grad(bias == "all" && parameter.name.ends_with("bias"));
    }
  }
  const double scale = lora_alpha / (use_rslora ? std::sqrt(r) : static_cast<double>(r));
  for (const auto& [name, layer] : layers) {
    if (!targets.has(name) || (exclude_modules && exclude_modules->has(name))) continue;
    if (layers_to_transform && !is_in_layers(name, *layers_to_transform)) continue;
    const auto add = [&](const char* path, const torch::Tensor& values) {
      return add_layer<torch::nn::Module>(*layer, path)->register_parameter("weight", values);
    };
    const torch::Tensor down =
        torch::nn::init::kaiming_uniform_(torch::empty({r, layer->weight.size(1)}), std::sqrt(5));
    layer->adapter = {add("lora_A", down), add("lora_B", torch::zeros({layer->weight.size(0), r})), scale,
                      lora_dropout};
    if (bias == "lora_only" && layer->bias.defined()) layer->bias.set_requires_grad(true);
  }
  if (adapted_layers(backbone).empty()) refuse_choice(place, "`lora` chooses none of the model's layers", layers);
}

LinearLayers adapted_layers(const Backbone& backbone) {
  LinearLayers layers = linear_layers(backbone);
  std::erase_if(layers, [](const auto& entry) { return !entry.second->adapter; });
  return layers;
}

NamedTensors merged_state_of(const Backbone& backbone) {
  const torch::NoGradGuard no_grad;
  NamedTensors state = state_of(backbone);
  for (const auto& [name, layer] : adapted_layers(backbone)) {
    const LoadedLinear::Adapter& adapter = layer->adapter.value();
    state[name + ".weight"] = layer->weight.addmm(adapter.up, adapter.down, 1, adapter.scale);
    for (const char* part : {".lora_A.weight", ".lora_B.weight"}) state.erase(name + part);
  }
  return state;
}

NamedTensors frozen_by_lora(const torch::nn::Module& model) {
  NamedTensors frozen;
  for (const auto& [path, module] : model.named_modules("", /*include_self=*/false).pairs()) {
    const auto* backbone = module->as<Backbone>();
    if (backbone == nullptr || adapted_layers(*backbone).empty()) continue;
    for (const auto& [name, tensor] : state_of(*backbone)) {
      if (!tensor.requires_grad()) frozen[fmt::format("{}.{}", path, name)] = tensor;
    }
  }
  return frozen;
}

}  // namespace trainer
