#include <fmt/format.h>

#include "trainer/base/json_codec.h"
#include "trainer/io/revision.h"
#include "trainer/kernels/maxima.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/parameters.h"
#include "trainer/transformers/bert_pooler.h"

namespace trainer {
namespace {

[[noreturn]] void refuse_modules(const PretrainedFile& list, const std::string& why) {
  throw Error(Diagnostic(Code::invalid_pretrained, why).in(list.name));
}

/// The type and the folder of each module in `modules.json`.
std::vector<std::pair<std::string, std::string>> listed_modules(const PretrainedFile& list) {
  const Json modules = try_parse_json(list.content.view());
  std::vector<std::pair<std::string, std::string>> found;
  for (const Json& module : modules.is_array() ? modules : Json::array({nullptr})) {
    if (!module.is_object() || !module.value("type", Json()).is_string() || !module.value("path", Json()).is_string()) {
      refuse_modules(list, "the file must list modules with a `type` and a `path`");
    }
    const std::string folder = module.at("path");
    if (folder.find('/') != std::string::npos || folder == "..") {
      refuse_modules(list, fmt::format("the module path `{}` is not a folder beside this file", folder));
    }
    found.emplace_back(module.at("type"), folder);
  }
  return found;
}

using PoolingMode = torch::Tensor (*)(const Packed&);

torch::Tensor sums_over_sqrt_length(const Packed& tokens) {
  return tokens.sums() / tokens.layout->mask.sum(1, /*keepdim=*/true).clamp_min(1).sqrt();
}

torch::Tensor mean_weighted_by_position(const Packed& tokens) {
  const torch::Tensor weights = (tokens.layout->positions + 1).unsqueeze(1).to(torch::kFloat32);
  return tokens.with(tokens.values * weights).sums() / tokens.with(weights).sums().clamp_min(1);
}

struct NamedMode {
  const char* name;
  const char* flag;  ///< How older releases of sentence-transformers save it.
  PoolingMode pool;
};

/// In the order in which the flags' vectors are joined.
constexpr std::array<NamedMode, 6> kPoolingModes = {{
    {"cls", "pooling_mode_cls_token", [](const Packed& tokens) { return tokens.first_tokens(); }},
    {"max", "pooling_mode_max_tokens", [](const Packed& tokens) { return sequence_maxima(tokens); }},
    {"mean", "pooling_mode_mean_tokens", [](const Packed& tokens) { return tokens.means(); }},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", sums_over_sqrt_length},
    {"weightedmean", "pooling_mode_weightedmean_tokens", mean_weighted_by_position},
    {"lasttoken", "pooling_mode_lasttoken", [](const Packed& tokens) { return tokens.last_tokens(); }},
}};

/// The modules that follow the transformer in a model's `modules.json`.
class SentencePooler final : public Seq2VecEncoder {
 public:
  struct Options {
    Place place;
    std::string pretrained_model;
    bool normalize = true;

    void describe(Fields& field) {
      field("pretrained_model", pretrained_model, "A name on the Hugging Face hub, or a folder.")
          .required()
          .not_empty();
      describe_revision(field);
      field("normalize", normalize,
            "False skips the model's L2 normalization. Unit vectors slow a classifier's early training.");
    }
  };

  SentencePooler(const Options& options, const Width& input, const BuildContext& context)
      : width_{input.size, options.place / "pretrained_model"} {
    const PretrainedFile list = context.pretrained.get(options.pretrained_model, "modules.json");
    for (const auto& [type, folder] : listed_modules(list)) {
      const auto settings = [&] {
        return PretrainedSettings(context.pretrained.get(options.pretrained_model, folder + "/config.json"));
      };
      if (type.ends_with(".Pooling") && modes_.empty()) {
        add_pooling(settings());
      } else if (type.ends_with(".Dense") && !modes_.empty()) {
        if (folder.empty() || folder.find('.') != std::string::npos || named_children().contains(folder)) {
          refuse_modules(list, "each dense module needs a `path` of its own, without a dot");
        }
        const auto layer = add_dense(settings(), folder);
        if (!context.restoring) {
          load_state(state_of(*layer), open_checkpoint(context.pretrained, options.pretrained_model, folder));
        }
      } else if (type.ends_with(".Normalize") && !modes_.empty()) {
        if (options.normalize) {
          steps_.emplace_back([](const torch::Tensor& x) { return x / x.norm(2, 1, true).clamp_min(1e-12); });
        }
      } else if (!type.ends_with(".Transformer")) {
        refuse_modules(list, fmt::format("the module `{}` is not supported at this position in the list", type));
      }
    }
    if (modes_.empty()) refuse_modules(list, "the model has no pooling");
  }

  torch::Tensor forward(const Packed& tokens) override {
    std::vector<torch::Tensor> parts;
    for (const PoolingMode pool : modes_) parts.push_back(pool(tokens));
    torch::Tensor vectors = torch::cat(parts, 1);
    for (const auto& step : steps_) vectors = step(vectors);
    return vectors;
  }

  [[nodiscard]] bool reads_first_token_only() const override {
    return modes_ == std::vector{kPoolingModes.front().pool};
  }
  [[nodiscard]] Width output_width() const override { return width_; }
  [[nodiscard]] bool is_pretrained() const override { return true; }

 private:
  void add_pooling(const PretrainedSettings& settings) {
    const Json named = settings.get("pooling_mode", nullptr);
    for (const Json& name : named) {
      const auto* found = std::ranges::find_if(kPoolingModes, [&](const NamedMode& mode) { return name == mode.name; });
      if (found == kPoolingModes.end()) settings.refuse("pooling_mode", "that mode is not supported");
      modes_.push_back(found->pool);
    }
    for (const NamedMode& mode : kPoolingModes) {
      if (named.is_null() && settings.flag(mode.flag, mode.name == std::string_view("mean"))) {
        modes_.push_back(mode.pool);
      }
    }
    for (const char* key : {"word_embedding_dimension", "embedding_dimension"}) check_input(settings, key);
    width_.size *= std::ssize(modes_);
  }

  /// Returns the module that has the names of the folder's weights.
  std::shared_ptr<torch::nn::Module> add_dense(const PretrainedSettings& settings, const std::string& folder) {
    check_input(settings, "in_features");
    const std::string activation = to_text(settings.get("activation_function", "torch.nn.Tanh"));
    const bool has_tanh = activation.ends_with(".Tanh\"");
    if (!has_tanh && !activation.ends_with(".Identity\"")) {
      settings.refuse("activation_function", "only Tanh and Identity are supported");
    }
    const int64_t outputs = settings.integer("out_features", width_.size);
    auto module = add_layer<torch::nn::Module>(*this, folder);
    const auto layer = add_layer<LoadedLinear>(*module, "linear", width_.size, outputs, settings.flag("bias", true));
    steps_.emplace_back(
        [layer, has_tanh](const torch::Tensor& x) { return has_tanh ? (*layer)(x).tanh() : (*layer)(x); });
    width_.size = outputs;
    return module;
  }

  void check_input(const PretrainedSettings& settings, const char* key) const {
    if (settings.get(key, width_.size) != width_.size) {
      settings.refuse(key, fmt::format("its input is {} wide", width_.size));
    }
  }

  Width width_;
  std::vector<PoolingMode> modes_;
  std::vector<std::function<torch::Tensor(const torch::Tensor&)>> steps_;
};

}  // namespace

void register_sentence_pooler(Registry& registry) {
  registry.add<Seq2VecEncoder, SentencePooler>(
      "sentence_transformers_pooler", "A sentence-transformers model's own pooling, dense layers and normalization.");
}

}  // namespace trainer
