#include <fmt/format.h>
#include <torch/utils.h>

#include <cmath>
#include <numeric>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/lstm.h"
#include "trainer/nn/device_listener.h"
#include "trainer/nn/encoders.h"

namespace trainer {
namespace {

struct RecurrentOptions {
  std::string cell;
  Place place = {};
  std::optional<int64_t> input_size = std::nullopt;
  int64_t hidden_size = 0;
  int64_t num_layers = 1;
  bool bias = true;
  double dropout = 0;
  bool bidirectional = false;
  std::string nonlinearity = "tanh";

  void describe(Fields& field) {
    describe_input_width(field, "input_size", input_size);
    field("hidden_size", hidden_size, "The width of each direction's state.").required().at_least(1).fits_int32();
    field("num_layers", num_layers, "The number of stacked layers.").at_least(1).at_most(10000);
    field("bias", bias, "Whether the layers have biases.");
    field("dropout", dropout, "Applied between layers.").at_least(0).below(1);
    field("bidirectional", bidirectional, "Also reads backwards, which doubles the output's width.");
    if (cell == "rnn") field("nonlinearity", nonlinearity, "The activation.").one_of({"tanh", "relu"});
    field.unsupported("stateful", false);
  }

  void check() const {
    if (dropout == 0 || num_layers > 1) return;
    place.report((place / "dropout")
                     .diagnose(Code::conflicting_options, "`dropout` has no effect with one layer", Severity::warning));
  }
};

/// The tokens in the order that PyTorch's packed kernels take: step by step, and longest sequence first.
struct TimeMajorOrder {
  std::vector<int64_t> tokens;
  std::vector<int64_t> inverse;      ///< The inverse of `tokens`.
  std::vector<int64_t> batch_sizes;  ///< For each step.

  explicit TimeMajorOrder(const Layout& layout) {
    std::vector<std::pair<int64_t, int64_t>> sequences;  // Each length and first token.
    layout.for_each([&](int64_t first, int64_t length) { sequences.emplace_back(length, first); });
    std::ranges::sort(sequences, std::greater());
    inverse.resize(static_cast<size_t>(layout.positions.numel()));
    for (int64_t step = 0; step < layout.longest; ++step) {
      while (sequences.back().first <= step) sequences.pop_back();
      batch_sizes.push_back(std::ssize(sequences));
      for (const auto& [length, first] : sequences) {
        inverse[static_cast<size_t>(first + step)] = std::ssize(tokens);
        tokens.push_back(first + step);
      }
    }
  }
};

/// PyTorch's LSTM, GRU or RNN, with its parameters' names and initialization.
class Recurrence final : public torch::nn::Module, public DeviceListener {
 public:
  Recurrence(const RecurrentOptions& options, const Width& input) : options_(options) {
    check_width(options.input_size, options.place / "input_size", input);
    const int64_t hidden = options.hidden_size;
    const int64_t rows = hidden * std::map<std::string, int64_t>{{"lstm", 4}, {"gru", 3}, {"rnn", 1}}.at(options.cell);
    const double bound = 1 / std::sqrt(hidden);
    for (int64_t index = 0; index < options.num_layers * directions(); ++index) {
      const int64_t layer = index / directions();
      const auto add = [&](const char* name, torch::IntArrayRef shape) {
        weights_.push_back(
            register_parameter(fmt::format("{}_l{}{}", name, layer, index % directions() == 1 ? "_reverse" : ""),
                               torch::empty(shape).uniform_(-bound, bound)));
      };
      add("weight_ih", {rows, layer == 0 ? input.size : output_width().size});
      add("weight_hh", {rows, hidden});
      if (options.bias) add("bias_ih", {rows});
      if (options.bias) add("bias_hh", {rows});
    }
  }

  [[nodiscard]] int64_t directions() const { return options_.bidirectional ? 2 : 1; }
  [[nodiscard]] Width output_width() const {
    return {directions() * options_.hidden_size, options_.place / "hidden_size"};
  }

  /// As PyTorch's `flatten_parameters`: cuDNN needs a layer's weights in one buffer, or it copies them for each batch.
  void after_move() const override {
    if (!at::cudnn_is_acceptable(weights_.front()) || !at::_use_cudnn_rnn_flatten_weight()) return;
    static const std::map<std::string, int64_t> cudnn_modes = {{"relu", 0}, {"tanh", 1}, {"lstm", 2}, {"gru", 3}};
    const int64_t mode = cudnn_modes.at(options_.cell == "rnn" ? options_.nonlinearity : options_.cell);
    const torch::NoGradGuard no_grad;
    for (int64_t layer = 0; layer < options_.num_layers; ++layer) {
      const torch::TensorList weights = weights_of(layer);
      at::_cudnn_rnn_flatten_weight(weights, std::ssize(weights) / directions(), weights.front().size(1), mode,
                                    options_.hidden_size, /*proj_size=*/0, /*num_layers=*/1, /*batch_first=*/false,
                                    options_.bidirectional);
    }
  }

  [[nodiscard]] Packed forward(const Packed& tokens) const {
    // The recurrence stays in float32 under `use_amp`. oneDNN has no bfloat16 LSTM for most CPUs, and on a GPU
    // autocast would use float16 even in a bfloat16 run, which has no loss scaling.
    const c10::impl::ExcludeDispatchKeyGuard full_precision(c10::autocast_dispatch_keyset);
    const Packed input = tokens.with(tokens.values.to(weights_.front().dtype()));
    if (input.layout->longest == 0) return input.with(input.values.new_zeros({0, output_width().size}));
    return options_.cell == "lstm" && suits_loops(input.values) ? run_fused(input) : run_in_libtorch(input);
  }

 private:
  [[nodiscard]] torch::TensorList weights_of(int64_t layer) const {
    const size_t per_layer = weights_.size() / static_cast<size_t>(options_.num_layers);
    return torch::TensorList(weights_).slice(static_cast<size_t>(layer) * per_layer, per_layer);
  }

  [[nodiscard]] Packed run_fused(Packed states) const {
    for (int64_t layer = 0; layer < options_.num_layers; ++layer) {
      if (layer > 0) states.values = drop_out(states.values, options_.dropout, is_training());
      states.values = lstm_layer(states, weights_of(layer), directions());
    }
    return states;
  }

  /// Runs one layer per call to avoid cuDNN's dropout, which rebuilds its state for each new seed, so for each batch.
  [[nodiscard]] Packed run_in_libtorch(const Packed& input) const {
    const TimeMajorOrder order(*input.layout);
    const torch::Device device = input.values.device();
    const torch::Tensor sizes = index_tensor(order.batch_sizes, torch::kCPU);
    torch::Tensor states = input.values.index_select(0, index_tensor(order.tokens, device));
    const torch::Tensor start = states.new_zeros({directions(), order.batch_sizes[0], options_.hidden_size});
    for (int64_t layer = 0; layer < options_.num_layers; ++layer) {
      if (layer > 0) states = torch::dropout(states, options_.dropout, is_training());
      states = run_layer(states, sizes, start, weights_of(layer));
    }
    return input.with(states.index_select(0, index_tensor(order.inverse, device)));
  }

  [[nodiscard]] torch::Tensor run_layer(const torch::Tensor& data, const torch::Tensor& sizes,
                                        const torch::Tensor& start, torch::TensorList weights) const {
    // Without dropout, `train` only tells cuDNN to prepare a backward pass, which evaluation mode may need too.
    const auto with_settings = [&](const auto& kernel) {
      return std::get<0>(kernel(weights, options_.bias, /*num_layers=*/1, /*dropout=*/0,
                                /*train=*/torch::GradMode::is_enabled(), options_.bidirectional));
    };
    if (options_.cell == "lstm") {
      return with_settings([&](const auto&... rest) { return at::lstm(data, sizes, {start, start}, rest...); });
    }
    if (options_.cell == "gru") {
      return with_settings([&](const auto&... rest) { return at::gru(data, sizes, start, rest...); });
    }
    return with_settings([&](const auto&... rest) {
      return options_.nonlinearity == "relu" ? at::rnn_relu(data, sizes, start, rest...)
                                             : at::rnn_tanh(data, sizes, start, rest...);
    });
  }

  RecurrentOptions options_;
  std::vector<torch::Tensor> weights_;
};

class RecurrentEncoder final : public Seq2SeqEncoder {
 public:
  explicit RecurrentEncoder(std::shared_ptr<Recurrence> cells) : cells_(register_module("_module", std::move(cells))) {}

  Packed forward(const Packed& tokens) override { return cells_->forward(tokens); }
  [[nodiscard]] Width output_width() const override { return cells_->output_width(); }

 private:
  std::shared_ptr<Recurrence> cells_;
};

class RecurrentPooler final : public Seq2VecEncoder {
 public:
  explicit RecurrentPooler(std::shared_ptr<Recurrence> cells) : cells_(register_module("_module", std::move(cells))) {}

  torch::Tensor forward(const Packed& tokens) override {
    const Packed states = cells_->forward(tokens);
    if (cells_->directions() == 1) return states.last_tokens();
    return torch::cat({states.last_tokens().chunk(2, 1)[0], states.first_tokens().chunk(2, 1)[1]}, 1);
  }

  [[nodiscard]] Width output_width() const override { return cells_->output_width(); }

 private:
  std::shared_ptr<Recurrence> cells_;
};

template <class Base, class Wrapper>
void add_recurrent(Registry& registry, const char* cell, const std::string& doc) {
  const auto make = [](const RecurrentOptions& options, const Width& input, const BuildContext&) {
    return std::make_shared<Wrapper>(std::make_shared<Recurrence>(options, input));
  };
  registry.add_made<Base, RecurrentOptions>(cell, doc, make, {cell});
}

}  // namespace

void register_recurrent_encoders(Registry& registry) {
  for (const auto& [cell, title] : {std::pair("lstm", "LSTM"), {"gru", "GRU"}, {"rnn", "RNN"}}) {
    add_recurrent<Seq2SeqEncoder, RecurrentEncoder>(registry, cell, fmt::format("The states of PyTorch's {}.", title));
    add_recurrent<Seq2VecEncoder, RecurrentPooler>(
        registry, cell, fmt::format("The final state of PyTorch's {}, for each direction.", title));
  }
}

}  // namespace trainer
