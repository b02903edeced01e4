// The type `python`: any `nn.Module` as the model, and any map-style dataset as the reader.

#include <fmt/format.h>

#include "plugins/python/python.h"
#include "plugins/python/python_model.h"
#include "plugins/python/python_source.h"
#include "plugins/python/signatures.h"
#include "registry/plugin_loader.h"
#include "trainer/io/cache.h"

namespace trainer::python {
namespace {

class PlainReader final : public ExternalReader {
 public:
  explicit PlainReader(Object reader) : reader_(std::move(reader)) {}

  [[nodiscard]] std::shared_ptr<ExternalSource> open(const DataRequest& request, Reporter& reporter) const override {
    if (request.predictor.name) throw Error(Code::conflicting_options, "`--predictor` is only for AllenNLP's models");
    const std::string path = cached_path(request.location, reporter);
    return open_source(request.location, [&] { return reader_.call("open", {path, request.seed}); });
  }

  [[nodiscard]] Vocabulary build_vocabulary(const Place& /*block*/,
                                            const std::vector<const ExternalSource*>& /*sources*/) const override {
    return {};
  }

 private:
  Object reader_;
};

const Signatures& plain_signatures() {
  static const Signatures signatures;
  return signatures;
}

/// Calls `plain.FUNCTION` with the dotted name at `key`. A failure is reported there, and gives null.
Json inspect_dotted_name(const Node* block, const char* key, const char* function) {
  if (block == nullptr || !block->value.value(key, Json()).is_string()) return nullptr;
  const Place place = block->place / key;
  const std::string name = block->value.at(key);
  if (block->registry.python().packages.empty()) {
    place.report(place.diagnose(Code::invalid_plugin, fmt::format("`{}` is not in an included package", name))
                     .with_help(fmt::format("pass `--include-package {}`", name.substr(0, name.find('.')))));
    return nullptr;
  }
  include_packages(block->registry);
  try {
    return explaining(Code::invalid_plugin, fmt::format("importing `{}`", name),
                      [&] { return call_host("plain", function, {name}); });
  } catch (Error& error) {
    Diagnostic& failure = error.diagnostics().front();
    if (failure.span.file.empty()) place.locate(failure);
    place.report(failure);
    return nullptr;
  }
}

bool has_option(const Json& signature, const std::string& name) {
  const auto is_it = [&](const Json& option) { return option.at("name") == name; };
  return !signature.is_null() && std::ranges::any_of(signature.at("options"), is_it);
}

/// Declares the constructor's arguments. Without a `signature`, any key is accepted.
void declare_arguments(const Json& signature, Fields& fields, const std::set<std::string>& own_keys) {
  signature.is_null() ? fields.allow_other_keys() : plain_signatures().declare(signature, fields, own_keys);
}

std::any read_model(Fields& fields, const Node* node) {
  std::string name;
  Model::CommonOptions common;
  std::set<std::string> own_keys = {"type", "class"};
  fields("class", name, "The dotted name of an `nn.Module` in an included package.").required();
  const Json signature = inspect_dotted_name(node, "class", "model_signature");
  if (!has_option(signature, "initializer")) {
    fields(*own_keys.insert("initializer").first, common.initializer, "Overrides the initial values of parameters.");
  }
  if (!has_option(signature, "regularizer")) {
    fields(*own_keys.insert("regularizer").first, common.regularizer, "Adds a penalty on the weights to the loss.");
  }
  declare_arguments(signature, fields, own_keys);
  if (node == nullptr || !fields.read(*node)) return {};
  return Model::Factory([name, common, arguments = arguments_in(node->value, own_keys)](const BuildContext& context) {
    auto model = std::make_shared<PythonModel>([&] { return call_host("plain", "build_model", {name, arguments}); });
    model->adopt(common, context);
    return model;
  });
}

std::any read_reader(Fields& fields, const Node* node) {
  std::string name;
  std::optional<std::string> collate;
  const std::set<std::string> own_keys = {"type", "class", "collate"};
  fields("class", name, "The dotted name of a map-style dataset, whose first argument is the data's path.").required();
  fields("collate", collate,
         "A function from rows to a batch. By default the class's `collate_fn`, or else PyTorch's.");
  const Json signature = inspect_dotted_name(node, "class", "reader_signature");
  if (!signature.is_null()) inspect_dotted_name(node, "collate", "check_collate");
  declare_arguments(signature, fields, own_keys);
  if (node == nullptr || !fields.read(*node)) return {};
  const std::vector<Json> arguments = {name, collate ? Json(*collate) : Json(), arguments_in(node->value, own_keys)};
  return DatasetReader::Factory([arguments](PretrainedStore&) {
    return std::make_shared<PlainReader>(Object(call_host("plain", "Reader", arguments)));
  });
}

}  // namespace

void register_plain_types(Registry& registry) {
  registry.add_entry(Model::kKind, kPythonPlugin,
                     {"A PyTorch module that returns its loss. The other keys are its arguments.", read_model});
  registry.add_entry(DatasetReader::kKind, kPythonPlugin,
                     {"A PyTorch dataset, for a `python` model. The other keys are its arguments.", read_reader});
}

void describe_plain_class(const std::string& name, Registry& registry) {
  explaining(Code::invalid_plugin, fmt::format("importing `{}`", name), [&] {
    const bool is_model = call_host("plain", "is_model", {name});
    const Json signature = call_host("plain", is_model ? "model_signature" : "reader_signature", {name});
    const auto declare = [signature](Fields& fields, const Node*) {
      declare_arguments(signature, fields, {});
      return std::any();
    };
    registry.add_entry(is_model ? Model::kKind : DatasetReader::kKind, name, {signature.at("doc"), declare});
  });
}

}  // namespace trainer::python
