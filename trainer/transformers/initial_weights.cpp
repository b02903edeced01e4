#include "trainer/transformers/initial_weights.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include "trainer/base/wording.h"
#include "trainer/nn/parameters.h"

namespace trainer {
namespace {

/// A checkpoint's tensor name without the model's prefix, and with PyTorch's names for a layer norm's parameters.
std::string bare_name(std::string name, const std::string& own_prefix) {
  for (const std::string& prefix :
       {own_prefix, std::string("bert"), std::string("roberta"), std::string("distilbert")}) {
    if (!name.starts_with(prefix + ".")) continue;
    name.erase(0, prefix.size() + 1);
    break;
  }
  const std::string module = name.substr(0, name.rfind('.'));
  if (name.ends_with("LayerNorm.gamma")) return module + ".weight";  // TensorFlow's names.
  return name.ends_with("LayerNorm.beta") ? module + ".bias" : name;
}

NamedTensors state_under(const std::string& path, const torch::nn::Module& module) {
  NamedTensors state;
  for (const auto& [name, tensor] : state_of(module)) {
    state[path.empty() ? name : fmt::format("{}.{}", path, name)] = tensor;
  }
  return state;
}

/// The layers that hold these tensors.
std::string layers_text(const std::vector<std::string>& names) {
  std::set<std::string> layers;
  for (const std::string& name : names) layers.insert(name.substr(0, name.rfind('.')));
  return quote_all({layers.begin(), layers.end()}, 8);
}

}  // namespace

void WeightsOptions::describe(Fields& field) {
  field("load_weights", load_weights, "False starts from random weights, and needs no checkpoint.");
  field("override_weights_file", override_weights_file,
        "A file of weights, or a model archive, in place of the checkpoint.");
  field("override_weights_strip_prefix", override_weights_strip_prefix,
        "A prefix to remove from the names in that file.");
}

WeightsFile open_checkpoint(PretrainedStore& pretrained, const std::string& model, const std::string& folder) {
  std::optional<WeightsFile> file;
  for (const PretrainedFile& shard : pretrained.weights_in(model, folder)) {
    const WeightsFile part(shard.name, shard.content);
    file ? file->update(part) : void(file = part);
  }
  return file.value();
}

InitialWeights::InitialWeights(const WeightsOptions& options, const std::string& model,
                               const Architecture& architecture, const BuildContext& context)
    : restoring_(context.restoring), deviation_(architecture.initializer_range) {
  if (restoring_ || !options.load_weights) return;
  WeightsFile file = options.override_weights_file
                         ? open_weights(*options.override_weights_file, context.pretrained.reporter())
                         : open_checkpoint(context.pretrained, model);
  const std::string prefix = options.override_weights_file ? options.override_weights_strip_prefix.value_or("") : "";
  file.rename([&](const std::string& name) {
    return bare_name(name.starts_with(prefix) ? name.substr(prefix.size()) : name, architecture.prefix);
  });
  file_ = std::move(file);
}

void InitialWeights::load(const torch::nn::Module& module, const std::string& path) {
  if (!file_) {
    randomize(module, path);
    return;
  }
  const NamedTensors state = state_under(path, module);
  load_state(state, *file_);
  for (const auto& [name, tensor] : state) loaded_.insert(name);
}

void InitialWeights::randomize(const torch::nn::Module& module, const std::string& path) {
  if (restoring_) return;
  trainer::randomize(module, deviation_);
  for (const auto& [name, tensor] : state_under(path, module)) random_.push_back(name);
}

void InitialWeights::expect_unused(const std::string& path) { loaded_.insert({path + ".weight", path + ".bias"}); }

void InitialWeights::report_to(const Place& place) const {
  if (!file_) return;
  std::vector<std::string> unused = file_->tensor_names();
  // Older releases of `transformers` saved the `position_ids` buffer.
  std::erase_if(unused,
                [&](const std::string& name) { return loaded_.contains(name) || name.ends_with(".position_ids"); });
  if (unused.empty() && random_.empty()) return;
  Diagnostic note =
      place.diagnose(Code::unmatched_weights,
                     fmt::format("the model and `{}` do not have the same layers", file_->name()), Severity::note);
  if (!unused.empty()) note.with_note("only in the checkpoint, and so unused: " + layers_text(unused));
  if (!random_.empty()) note.with_note("starting from random weights: " + layers_text(random_));
  const auto is_head = [](const std::string& name) { return name.starts_with("classifier."); };
  if (std::ranges::any_of(unused, is_head) && random_.empty()) {
    note.with_help("the models `pretrained_classifier` and `pretrained_tagger` keep a checkpoint's own head");
  }
  place.report(note);
}

void randomize(const torch::nn::Module& module, double deviation) {
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state_of(module)) {
    tensor.dim() > 1 ? tensor.normal_(0, deviation) : tensor.fill_(name.ends_with("weight") ? 1 : 0);
  }
  for (const auto& inner : module.modules(/*include_self=*/false)) {
    const auto* words = inner->as<LoadedEmbedding>();
    if (words == nullptr) continue;
    if (words->padding_index >= 0) words->weight[words->padding_index].zero_();
    return;
  }
}

}  // namespace trainer
