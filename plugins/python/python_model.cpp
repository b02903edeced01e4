#include "plugins/python/python_model.h"

#include "trainer/base/wording.h"

namespace trainer::python {
namespace {

/// The C++ counterpart of a Python submodule.
struct MirroredModule final : Module {
  bool pretrained = false;
  bool grows = false;

  [[nodiscard]] bool is_pretrained() const override { return pretrained; }
  [[nodiscard]] bool grows_with_vocabulary() const override { return grows; }
};

/// All of a Python model's metrics, presented as one `Metric`.
class PythonMetrics final : public Metric {
 public:
  explicit PythonMetrics(Object model) : model_(std::move(model)) {}

  [[nodiscard]] Scores scores() const override {
    const Json texts = call("scores");
    Scores scores;
    for (const auto& [name, text] : texts.items()) scores[name] = std::strtod(text.get<std::string>().c_str(), nullptr);
    return scores;
  }

  [[nodiscard]] Json state() const override { return call("metric_state"); }
  void merge(const Json& state) override { std::ignore = call("merge_metrics", {state}); }
  void clear() override { std::ignore = call("clear_metrics"); }

 private:
  [[nodiscard]] Json call(const char* method, const std::vector<Json>& arguments = {}) const {
    return explaining(Code::forward_failed, "the model's metrics", [&] { return model_.call(method, arguments); });
  }

  Object model_;
};

const Object& content_of(const Batch& batch) { return std::any_cast<const Object&>(batch.content()); }

}  // namespace

PythonModel::PythonModel(const std::function<Json()>& build, bool tracks_epoch)
    : model_(explaining(Code::invalid_config, "building the model", build)), tracks_epoch_(tracks_epoch) {
  if (environment_variable("WORLD_SIZE")) call_host("process", "log_stacks");
  mirror(model_.call("tensors"));
  register_metric(std::make_shared<PythonMetrics>(model_));
  if (tracks_epoch) model_.call("call_hook", {"track_epoch", 0});
}

void PythonModel::mirror(const Json& tensors) {
  if (tensors.is_null()) return;
  torch::nn::Module root;
  std::map<std::string, torch::nn::Module*> modules = {{"", &root}};
  for (const Json& entry : tensors) {
    std::string path;
    torch::nn::Module* owner = &root;
    for (const std::string& name : split(entry.at("module").get<std::string>(), '.')) {
      if (name.empty()) continue;
      torch::nn::Module*& child = modules[path += "." + name];
      if (child == nullptr) child = owner->register_module(name, std::make_shared<MirroredModule>()).get();
      owner = child;
    }
    if (auto* mirrored = dynamic_cast<MirroredModule*>(owner)) {
      mirrored->pretrained = entry.at("pretrained");
      mirrored->grows = entry.at("grows");
    }
    const torch::Tensor tensor = tensor_from(entry.at("tensor"));
    if (entry.at("kind") == "parameter") {
      owner->register_parameter(entry.at("name"), tensor, tensor.requires_grad());
    } else {
      owner->register_buffer(entry.at("name"), tensor);
    }
  }
  root.train(is_training());
  torch::nn::Module::operator=(root);
}

Output PythonModel::forward(const Batch& batch) {
  const Json result = model_.call("forward", {}, {content_of(batch)});
  Output output;
  if (!result.at("loss").is_null()) output.loss = tensor_from(result.at("loss"));
  output.weight = std::strtod(result.at("weight").get<std::string>().c_str(), nullptr);
  for (const auto& [name, address] : result.at("outputs").items()) output.tensors[name] = tensor_from(address);
  mirror(result.at("tensors"));
  return output;
}

std::vector<Json> PythonModel::decode(const Batch& batch, const Output& /*output*/) const {
  const auto predict = [&](const Batch& rows) { return model_.call("decode", {}, {content_of(rows)}); };
  const auto predict_row = [&](const Batch& row) {
    try {
      return explaining(Code::forward_failed, "the prediction", [&] { return predict(row); });
    } catch (Error& error) {
      error.diagnostics().front().with_note("it fails for " + row.origin());
      throw;
    }
  };
  try {
    return predict(batch);
  } catch (const std::exception&) {
    for (int64_t index = 0; index < batch.size(); ++index) predict_row(batch.row(index, batch.device()));
    throw;
  }
}

void PythonModel::train(bool on) {
  Module::train(on);
  explaining(Code::forward_failed, "the model's `train`", [&] { model_.call("train", {on}); });
}

void PythonModel::begin_epoch(int64_t epoch) {
  if (tracks_epoch_) model_.call("call_hook", {"track_epoch", epoch});
  mirror(model_.call("call_hook", {"begin_epoch", epoch}));
}

void PythonModel::after_update(int64_t step) { mirror(model_.call("call_hook", {"after_update", step})); }

void PythonModel::after_move() const {
  for (const Parameter& parameter : parameters_of(*this)) {
    if (is_pruned(parameter.tensor) || parameter.tensor.is_cpu()) continue;
    model_.call("after_move", {parameter.tensor.device().str()});
    return;
  }
}

void PythonModel::add_source_info(ModelView& view) const {
  for (ParameterInfo& parameter : view.parameters) {
    parameter.locate = view.locate;
    parameter.definition_of = [model = model_](const std::string& name) {
      return span_from_json(model.call("definition_of", {name}));
    };
  }
  view.call_site = [model = model_] {
    const Json site = model.call("call_site");
    return CallSite{span_from_json(site[0]), site[1]};
  };
  view.find_attribute = [model = model_](const torch::Tensor& tensor) -> std::optional<Attribute> {
    const Json found = model.call("find_attribute", {address_of(tensor)});
    if (found.is_null()) return std::nullopt;
    return Attribute{found[0], span_from_json(found[1])};
  };
  view.idioms = Idioms::of_python();
}

void PythonModel::add_frames(const std::exception& error, Diagnostic& diagnostic) const {
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) {
    raised->add_frames(diagnostic);
  } else if (const auto pending = take_pending_error()) {
    pending->add_frames(diagnostic);
  }
}

Json PythonModel::attributes() const {
  return explaining(Code::forward_failed, "saving the model", [&] { return model_.call("attributes"); });
}

void PythonModel::restore_attributes(const Json& attributes) {
  explaining(Code::invalid_checkpoint, "restoring the model", [&] { model_.call("restore_attributes", {attributes}); });
}

}  // namespace trainer::python
