#include "trainer/nn/activations.h"

namespace trainer {
namespace {

using torch::Tensor;

/// An activation's numeric options, at most two, under PyTorch's names. One without a default is required.
struct ActivationSettings {
  std::vector<std::pair<std::string, std::optional<double>>> names = {};
  std::array<double, 2> values = {};

  void describe(Fields& field) {
    for (size_t i = 0; i < names.size(); ++i) {
      values.at(i) = names[i].second.value_or(0);
      Field& option = field(names[i].first, values.at(i), "As in PyTorch.").fits_float32();
      if (!names[i].second) option.required();
    }
    if (!names.empty() && names.front().first == "min_val") {
      for (const char* old_name : {"min_value", "max_value"}) field.unsupported(old_name);
    }
    field.ignored("inplace", "activations never overwrite their input");
  }
};

class PlainActivation final : public Activation {
 public:
  using Function = Tensor (*)(const Tensor&, double, double);

  PlainActivation(Function function, std::array<double, 2> settings) : function_(function), settings_(settings) {}

  Tensor forward(const Tensor& input) override { return function_(input, settings_[0], settings_[1]); }

 private:
  Function function_;
  std::array<double, 2> settings_;
};

class ParametricRelu final : public Activation {
 public:
  struct Options {
    int64_t num_parameters = 1;
    double init = 0.25;

    void describe(Fields& field) {
      field("num_parameters", num_parameters, "1, or the input's width.").at_least(1).fits_int32();
      field("init", init, "The initial slope.").fits_float32();
      for (const char* key : {"device", "dtype"}) field.unsupported(key);
    }
  };

  explicit ParametricRelu(const Options& options)
      : weight_(register_parameter("weight", torch::full({options.num_parameters}, options.init, torch::kFloat32))) {}

  Tensor forward(const Tensor& input) override { return torch::prelu(input, weight_); }

 private:
  Tensor weight_;
};

}  // namespace

void register_activations(Registry& registry) {
  const auto add = [&](const char* name, PlainActivation::Function function, const ActivationSettings& blank = {},
                       const char* doc = "PyTorch's function of this name.") {
    registry.add_made<Activation, ActivationSettings>(
        name, doc,
        [function](const ActivationSettings& given) {
          return std::make_shared<PlainActivation>(function, given.values);
        },
        blank);
  };
  // clang-format off
  add("linear", [](const Tensor& x, double, double) { return x; }, {}, "The identity.");
  add("relu", [](const Tensor& x, double, double) { return x.relu(); });
  add("relu6", [](const Tensor& x, double, double) { return torch::relu6(x); });
  add("tanh", [](const Tensor& x, double, double) { return x.tanh(); });
  add("sigmoid", [](const Tensor& x, double, double) { return x.sigmoid(); });
  add("log_sigmoid", [](const Tensor& x, double, double) { return torch::log_sigmoid(x); });
  add("selu", [](const Tensor& x, double, double) { return torch::selu(x); });
  add("mish", [](const Tensor& x, double, double) { return torch::mish(x); });
  add("swish", [](const Tensor& x, double, double) { return torch::silu(x); }, {}, "PyTorch's `silu`.");
  add("softsign", [](const Tensor& x, double, double) { return x / (1 + x.abs()); });
  add("tanhshrink", [](const Tensor& x, double, double) { return x - x.tanh(); });
  add("gelu", [](const Tensor& x, double, double) { return torch::gelu(x); });
  for (const char* name : {"gelu_new", "gelu_fast"}) {
    add(name, [](const Tensor& x, double, double) { return torch::gelu(x, "tanh"); }, {}, "GELU, approximated by tanh.");
  }
  add("elu", [](const Tensor& x, double a, double) { return torch::elu(x, a); }, {{{"alpha", 1}}});
  add("leaky_relu", [](const Tensor& x, double a, double) { return torch::leaky_relu(x, a); },
      {{{"negative_slope", 0.01}}});
  add("softshrink", [](const Tensor& x, double a, double) { return torch::softshrink(x, a); }, {{{"lambd", 0.5}}});
  add("hardtanh", [](const Tensor& x, double a, double b) { return torch::hardtanh(x, a, b); },
      {{{"min_val", -1}, {"max_val", 1}}});
  add("softplus", [](const Tensor& x, double a, double b) { return torch::softplus(x, a, b); },
      {{{"beta", 1}, {"threshold", 20}}});
  add("threshold", [](const Tensor& x, double a, double b) { return torch::threshold(x, a, b); },
      {{{"threshold", std::nullopt}, {"value", std::nullopt}}});
  // clang-format on
  registry.add<Activation, ParametricRelu>("prelu", "A ReLU whose slope below zero is learned.");
}

}  // namespace trainer
