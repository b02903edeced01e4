#include "trainer/nn/initializers.h"

#include <fmt/format.h>
#include <torch/nn/init.h>
#include <torch/utils.h>

#include <numbers>

namespace trainer {
namespace {

namespace init = torch::nn::init;

/// The options of all plain initializers. Each type declares those that it `takes`.
struct InitializerSettings {
  std::vector<std::string> takes = {};
  double mean = 0;
  double deviation = 0.1;
  double a = 0;
  double b = 1;
  double val = 0;
  double gain = 1;
  double sparsity = 0;
  std::string mode = "fan_in";
  std::string nonlinearity = "leaky_relu";
  std::vector<int64_t> split_sizes = {};

  void describe(Fields& field) {
    const auto has = [&](const char* key) { return std::ranges::count(takes, key) > 0; };
    if (has("mean")) field("mean", mean, "The mean of the values.").fits_float32();
    if (has("std")) field("std", deviation, "The standard deviation of the values.").at_least(0).fits_float32();
    if (has("a")) field("a", a, has("b") ? "The lower bound." : "The slope of `leaky_relu` below zero.").fits_float32();
    if (has("b")) field("b", b, "The upper bound.").fits_float32();
    if (has("val")) field("val", val, "The value.").required().fits_float32();
    if (has("gain")) field("gain", gain, "Multiplies the values.").fits_float32();
    if (has("sparsity")) {
      field("sparsity", sparsity, "The fraction of zeros in each column.").required().at_least(0).at_most(1);
    }
    if (has("mode")) {
      field("mode", mode, "Preserves the variance of the forward pass (`fan_in`) or of the backward pass.")
          .one_of({"fan_in", "fan_out"});
    }
    if (has("split_sizes")) field("split_sizes", split_sizes, "The shape of a block.").required().at_least(1);
    if (!has("nonlinearity")) return;
    field("nonlinearity", nonlinearity, "The activation that follows.")
        .one_of({"linear", "sigmoid", "tanh", "relu", "leaky_relu", "selu"});
  }

  [[nodiscard]] double nonlinearity_gain() const {
    const std::map<std::string, double> gains = {
        {"tanh", 5.0 / 3}, {"relu", std::numbers::sqrt2}, {"leaky_relu", std::sqrt(2 / (1 + (a * a)))}, {"selu", 0.75}};
    return gains.contains(nonlinearity) ? gains.at(nonlinearity) : 1;
  }

  [[nodiscard]] double kaiming_deviation(const torch::Tensor& tensor) const {
    TORCH_CHECK(tensor.dim() > 1, "Kaiming initialization needs at least two dimensions");
    return nonlinearity_gain() / std::sqrt(tensor.numel() / tensor.size(mode == "fan_in" ? 0 : 1));
  }
};

class PlainInitializer final : public Initializer {
 public:
  using Function = void (*)(torch::Tensor&, const InitializerSettings&);

  PlainInitializer(Function function, InitializerSettings settings)
      : function_(function), settings_(std::move(settings)) {}

  void apply(const Parameter& parameter) const override {
    torch::Tensor values = parameter.tensor;
    function_(values, settings_);
  }

 private:
  Function function_;
  InitializerSettings settings_;
};

void fill_orthogonal_blocks(const torch::Tensor& values, const InitializerSettings& settings, int64_t dimension) {
  TORCH_CHECK(std::ssize(settings.split_sizes) == values.dim(), "`split_sizes` needs a size for each dimension");
  if (dimension == values.dim()) {
    values.copy_(init::orthogonal_(torch::empty(values.sizes()), settings.gain));
    return;
  }
  const int64_t size = settings.split_sizes[static_cast<size_t>(dimension)];
  TORCH_CHECK(values.size(dimension) % size == 0, "`split_sizes` does not divide the parameter's shape");
  for (const torch::Tensor& part : values.split(size, dimension)) fill_orthogonal_blocks(part, settings, dimension + 1);
}

void fill_uniform(const torch::Tensor& values, double deviation) {
  values.uniform_(-std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
}

class PretrainedInitializer final : public Initializer {
 public:
  struct Options {
    std::string weights_file_path;
    std::map<std::string, std::string> parameter_name_overrides;

    void describe(Fields& field) {
      field("weights_file_path", weights_file_path, "A file of weights, or a model archive.").required().not_empty();
      field("parameter_name_overrides", parameter_name_overrides,
            "Maps a parameter's name in this model to its name in the file.");
    }
  };

  PretrainedInitializer(const Options& options, PretrainedStore& pretrained)
      : names_(options.parameter_name_overrides),
        file_(open_weights(options.weights_file_path, pretrained.reporter())) {}

  void apply(const Parameter& parameter) const override {
    load_state({{names_.contains(parameter.name) ? names_.at(parameter.name) : parameter.name, parameter.tensor}},
               file_);
  }

 private:
  std::map<std::string, std::string> names_;
  WeightsFile file_;
};

}  // namespace

void register_initializers(Registry& registry) {
  using Settings = const InitializerSettings&;
  using Values = torch::Tensor&;
  const auto add = [&](const char* name, const char* doc, Settings blank, PlainInitializer::Function function) {
    registry.add_made<Initializer, InitializerSettings>(
        name, doc,
        [function](Settings given, PretrainedStore&) { return std::make_shared<PlainInitializer>(function, given); },
        blank);
  };
  const char* same = "PyTorch's function of this name.";
  add("normal", same, {{"mean", "std"}}, [](Values x, Settings s) { x.normal_(s.mean, s.deviation); });
  add("uniform", same, {{"a", "b"}}, [](Values x, Settings s) { x.uniform_(s.a, s.b); });
  add("constant", same, {{"val"}}, [](Values x, Settings s) { x.fill_(s.val); });
  add("zero", "Zeros.", {}, [](Values x, Settings) { x.zero_(); });
  add("eye", same, {}, [](Values x, Settings) { init::eye_(x); });
  add("dirac", same, {}, [](Values x, Settings) { init::dirac_(x); });
  add("xavier_normal", same, {{"gain"}}, [](Values x, Settings s) { init::xavier_normal_(x, s.gain); });
  add("xavier_uniform", same, {{"gain"}}, [](Values x, Settings s) { init::xavier_uniform_(x, s.gain); });
  add("orthogonal", same, {{"gain"}}, [](Values x, Settings s) { init::orthogonal_(x, s.gain); });
  add("kaiming_normal", same, {{"a", "mode", "nonlinearity"}},
      [](Values x, Settings s) { x.normal_(0, s.kaiming_deviation(x)); });
  add("kaiming_uniform", same, {{"a", "mode", "nonlinearity"}},
      [](Values x, Settings s) { fill_uniform(x, s.kaiming_deviation(x)); });
  add("sparse", same, {.takes = {"sparsity", "std"}, .deviation = 0.01},
      [](Values x, Settings s) { init::sparse_(x, s.sparsity, s.deviation); });
  add("block_orthogonal", "Makes each block orthogonal, such as each gate of an LSTM.", {{"split_sizes", "gain"}},
      [](Values x, Settings s) { fill_orthogonal_blocks(x, s, 0); });
  add("uniform_unit_scaling", "Uniform, scaled by all dimensions but the last.",
      {.takes = {"nonlinearity"}, .a = 0.01, .nonlinearity = "linear"},
      [](Values x, Settings s) { fill_uniform(x, s.nonlinearity_gain() / std::sqrt(x.numel() / x.size(-1))); });
  add("lstm_hidden_bias", "Ones for an LSTM's forget gate, and zeros for the rest.", {},
      [](Values x, Settings) { x.zero_().narrow(0, x.size(0) / 4, x.size(0) / 4).fill_(1); });
  registry.add<Initializer, PretrainedInitializer>("pretrained",
                                                   "The values that another model has for the parameter.");
}

void InitializerRules::describe(Fields& field) {
  field("regexes", regexes, "Entries `[regex, initializer]`. The first that matches a parameter applies.");
  field("prevent_regexes", prevent_regexes, "Parameters that keep their initial values.");
}

void InitializerRules::apply(const Parameters& parameters, PretrainedStore& pretrained) const {
  const torch::NoGradGuard no_grad;
  std::vector<std::shared_ptr<Initializer>> initializers;
  for (const auto& [regex, spec] : regexes) {
    check_matches(regex, parameters, Severity::warning);
    initializers.push_back(spec.build(pretrained));
  }
  for (const Parameter& parameter : parameters) {
    const auto rule =
        std::ranges::find_if(regexes, [&](const auto& entry) { return entry.first.matches(parameter.name); });
    if (rule == regexes.end() || any_matches(prevent_regexes, parameter.name) || is_pruned(parameter.tensor)) continue;
    const Place& place = rule->second.place();
    try {
      place.blame([&] { initializers[static_cast<size_t>(rule - regexes.begin())]->apply(parameter); });
    } catch (const c10::Error& error) {
      place.report(place
                       .diagnose(Code::size_mismatch, fmt::format("this initializer does not fit `{}`, which is {}",
                                                                  parameter.name, c10::str(parameter.tensor.sizes())))
                       .with_note(error.what_without_backtrace()));
    }
  }
}

}  // namespace trainer
