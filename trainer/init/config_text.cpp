// The text of the config that `trainer init` prints.

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/init/recipe.h"

namespace trainer {
namespace {

std::string jsonnet_of(const Json& value) {
  if (value.is_array()) {
    std::vector<std::string> items;
    for (const Json& item : value) items.push_back(jsonnet_of(item));
    return "[" + join(items, ", ") + "]";
  }
  const std::string json = to_text(value);
  const bool is_plain_string = value.is_string() && json.find_first_of("'\\") == std::string::npos;
  return is_plain_string ? "'" + value.get<std::string>() + "'" : json;
}

class ConfigWriter {
 public:
  /// `comment` must not be the user's text, since a line break in it would end the comment.
  void add(std::string_view key, std::string_view value, std::string_view comment = {}) {
    text_ += fmt::format("{}{}: {},{}{}\n", indent_, key, value, comment.empty() ? "" : "  // ", comment);
  }

  void add_block(std::string_view key, const std::function<void()>& fill) {
    text_ += fmt::format("{}{}: {{\n", indent_, key);
    indent_ += "  ";
    fill();
    indent_.resize(indent_.size() - 2);
    text_ += indent_ + "},\n";
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string indent_ = "  ";
  std::string text_;
};

std::string best_metric(const Task& task, const Recipe& recipe) {
  if (task.kind == Task::Kind::regression) return "-rmse";
  if (task.kind == Task::Kind::multi_label || recipe.is_imbalanced) return "+macro_f1";
  return recipe.tag_scheme ? "+f1-measure-overall" : "+accuracy";
}

void add_data_keys(const Recipe& recipe, const InitOptions& options, ConfigWriter& config) {
  config.add("train_data_path", jsonnet_of(options.data));
  if (options.validation) {
    config.add("validation_data_path", jsonnet_of(*options.validation));
  } else {
    config.add("validation_split", recipe.has_rare_classes ? "{ fraction: 0.1, keep_rare_classes: true }" : "0.1",
               "Held out to choose the best epoch.");
  }
  if (!options.test) return;
  config.add("test_data_path", jsonnet_of(*options.test));
  config.add("evaluate_on_test", "true");
}

void add_model_keys(const Task& task, const std::vector<std::pair<std::string, Json>>& reader, const Recipe& recipe,
                    ConfigWriter& config) {
  config.add("type", task.kind == Task::Kind::tagging ? "'pretrained_tagger'" : "'pretrained_classifier'");
  config.add("model_name", "model_name");
  for (const auto& [key, value] : reader) {
    if (key == "problem_type") config.add(key, jsonnet_of(value));
  }
  if (recipe.replaces_head) config.add("new_head", "true", "The checkpoint's head is for other labels.");
  if (recipe.is_imbalanced) config.add("class_weights", "'balanced'", "Rare classes count as much as common ones.");
  if (recipe.tag_scheme) config.add("label_encoding", jsonnet_of(*recipe.tag_scheme));
}

void add_trainer_keys(const Task& task, const Recipe& recipe, ConfigWriter& config) {
  config.add("num_epochs", std::to_string(recipe.epochs));
  config.add("validation_metric", jsonnet_of(best_metric(task, recipe)), "The archive gets the best epoch's weights.");
  config.add_block("optimizer", [&] {
    config.add("type", "'adamw'");
    config.add("lr", fmt::format("{:.3g}", recipe.learning_rate));
    config.add("parameter_groups", fmt::format("[[['classifier'], {{ lr: {:.3g} }}]]", recipe.head_learning_rate),
               "The new head learns faster.");
  });
  config.add("learning_rate_scheduler",
             fmt::format("{{ type: 'linear_with_warmup', warmup_steps: {} }}", recipe.warmup_steps));
  config.add("grad_norm", "1.0");
  config.add("use_amp", "'auto'", "Mixed precision on GPUs.");
}

}  // namespace

std::string config_text(const Task& task, const std::vector<std::pair<std::string, Json>>& reader, const Recipe& recipe,
                        const InitOptions& options) {
  const bool tags = task.kind == Task::Kind::tagging;
  ConfigWriter config;
  config.add_block("dataset_reader", [&] {
    for (const auto& [key, value] : reader) config.add(key, jsonnet_of(value));
    const std::string limited = fmt::format("transformer {{ max_length: {} }}", recipe.max_length);
    if (!tags) config.add("tokenizer", limited, "Longer texts are truncated.");
    config.add("token_indexers", fmt::format("{{ tokens: {} }}", tags ? limited : "transformer"),
               tags ? "Longer texts are read in windows." : "");
  });
  add_data_keys(recipe, options, config);
  config.add_block("model", [&] { add_model_keys(task, reader, recipe, config); });
  config.add("data_loader", fmt::format("{{ batch_size: {}, shuffle: true }}", recipe.batch_size),
             recipe.gpus > 1 ? "On each GPU." : "");
  config.add_block("trainer", [&] { add_trainer_keys(task, recipe, config); });
  Json devices = Json::array();
  for (int64_t id = 0; id < recipe.gpus; ++id) devices.push_back(id);
  if (recipe.gpus > 1) config.add("distributed", fmt::format("{{ cuda_devices: {} }}", jsonnet_of(devices)));
  return fmt::format(
      "// Train it with `trainer train FILE -s runs/a`. `trainer describe config` explains the keys.\n"
      "local model_name = {};\n"
      "local transformer = {{ type: 'pretrained_transformer{}', model_name: model_name }};\n\n{{\n{}}}\n",
      jsonnet_of(recipe.model_name), tags ? "_mismatched" : "", config.text());
}

}  // namespace trainer
