#include "trainer/transformers/transformer_embedder.h"

#include <fmt/format.h>

#include "trainer/io/revision.h"
#include "trainer/kernels/choice.h"
#include "trainer/nn/parameters.h"
#include "trainer/text/pretrained_tokenizer.h"

namespace trainer {
namespace {

/// Sequences split into windows. Each window repeats its sequence's first and last token, which are special tokens.
struct Windows {
  std::vector<int64_t> lengths;
  std::vector<int64_t> sources;  ///< For each token of the windows, its index among the original tokens.
  std::vector<int64_t> inner;    ///< For each token of the windows, 0 if it is a special token, else 1.
  std::vector<int64_t> places;   ///< For each original token, its index in the windows.

  Windows(const Layout& layout, int64_t size) {
    const auto take = [&](int64_t token, bool is_inner, bool supplies_output) {
      if (supplies_output) places.push_back(std::ssize(sources));
      sources.push_back(token);
      inner.push_back(is_inner ? 1 : 0);
    };
    layout.for_each([&](int64_t first, int64_t length) {
      const int64_t last = first + length - 1;
      for (int64_t start = first + 1; length > 0 && (start == first + 1 || start < last); start += size - 2) {
        const int64_t end = std::clamp(last, start, start + size - 2);
        take(first, false, start == first + 1);
        for (int64_t token = start; token < end; ++token) take(token, true, true);
        take(last, false, end == last);
        lengths.push_back(end - start + 2);
      }
    });
  }
};

class MismatchedEmbedder final : public TokenEmbedder {
 public:
  struct Options : TransformerEmbedder::Options {
    std::string sub_token_mode = "avg";

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      TransformerEmbedder::Options::describe(field);
      field("sub_token_mode", sub_token_mode, "Which of a word's pieces give its vector.")
          .one_of({"avg", "first", "last"});
    }
  };

  MismatchedEmbedder(const Options& options, const BuildContext& context)
      : pieces_(register_module("_matched_embedder", std::make_shared<TransformerEmbedder>(options, context))) {
    if (options.sub_token_mode != "avg") pooling_ = options.sub_token_mode == "first" ? Pooling::first : Pooling::last;
  }

  Packed forward(const TokenFeatures& features) override { return pieces_->forward_words(features, pooling_); }

  [[nodiscard]] Width output_width() const override { return pieces_->output_width(); }

 private:
  std::shared_ptr<TransformerEmbedder> pieces_;
  Pooling pooling_ = Pooling::mean;
};

}  // namespace

void TransformerEmbedder::Changes::describe(Fields& field) {
  field("add_pooling_layer", add_pooling_layer, "Whether the model has a pooler.");
  describe_revision(field);
  field("hidden_dropout_prob", hidden_dropout_prob, "Replaces the model's own value.").at_least(0).below(1);
  field("attention_probs_dropout_prob", attention_probs_dropout_prob, "Replaces the model's own value.")
      .at_least(0)
      .below(1);
  field("dropout", hidden_dropout_prob, "DistilBERT's name for `hidden_dropout_prob`.").at_least(0).below(1);
  field("attention_dropout", attention_probs_dropout_prob, "DistilBERT's name for `attention_probs_dropout_prob`.")
      .at_least(0)
      .below(1);
}

void TransformerEmbedder::Options::describe_backbone(Fields& field) {
  field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
  describe_revision(field);
  field("max_length", max_length, "The size of the windows for long texts. By default, the indexer's.")
      .at_least(3)
      .fits_int32();
  field("train_parameters", train_parameters, "Whether the transformer is trained.");
  field("lora", lora, "Freezes the transformer, and trains low-rank adapters in it.");
  field("eval_mode", eval_mode, "Turns its dropout off in training too.");
  field("gradient_checkpointing", gradient_checkpointing,
        "Saves memory by computing each layer's activations again in the backward pass. The result is the same.");
  field("transformer_kwargs", transformer_kwargs, "Changes to the pretrained configuration.");
  weights.describe(field);
}

void TransformerEmbedder::Options::describe(Fields& field) {
  describe_backbone(field);
  field("last_layer_only", last_layer_only, "False gives a learned mix of all layers' states.");
  field.ignored("tokenizer_kwargs", "an embedder needs no tokenizer", "give it to the tokenizer and the indexer");
  field.unsupported("sub_module");
  field.unsupported("reinit_modules");
}

void TransformerEmbedder::Options::check() const {
  if (!lora || train_parameters) return;
  place.report((place / "train_parameters")
                   .diagnose(Code::conflicting_options, "`train_parameters: false` would freeze the adapters too")
                   .with_help("leave it out: `lora` freezes the rest of the transformer"));
}

TransformerEmbedder::TransformerEmbedder(const Options& options, const BuildContext& context,
                                         const HeadBuilder& build_head)
    : options_(options) {
  const Changes changes = options.transformer_kwargs.value_or(Changes());
  backbone_ =
      register_module("transformer_model",
                      options.model_name.build({options.model_name.settings(context.pretrained),
                                                changes.add_pooling_layer && !build_head,
                                                options.gradient_checkpointing.value_or(false),
                                                changes.hidden_dropout_prob, changes.attention_probs_dropout_prob}));
  InitialWeights weights(options.weights, model_name(), architecture(), context);
  for (const Parameter& parameter : parameters_of(*backbone_)) {
    parameter.tensor.set_requires_grad(options.train_parameters);
    const bool is_in_pooler = parameter.name.starts_with(architecture().pooler + ".");
    if (is_in_pooler && weights.file() && !weights.file()->contains(parameter.name)) prune(parameter);
  }
  weights.load(*backbone_);
  if (build_head) build_head(architecture(), weights);
  if (!changes.add_pooling_layer) weights.expect_unused(architecture().pooler);
  weights.report_to(options.model_name.place());
  if (options.lora) options.lora->apply_to(*backbone_);
  backbone_->train(!options.eval_mode);
  if (options.last_layer_only) return;

  const auto mix = add_layer<torch::nn::Module>(*this, "_scalar_mix");
  mix_scale_ = mix->register_parameter("gamma", torch::ones({1}));
  const auto list = add_layer<torch::nn::Module>(*mix, "scalar_parameters");
  for (int64_t i = 0; i < architecture().layers; ++i) {
    layer_weights_.push_back(list->register_parameter(std::to_string(i), torch::zeros({1})));
  }
}

void TransformerEmbedder::train(bool on) {
  TokenEmbedder::train(on);
  backbone_->train(on && !options_.eval_mode);
}

std::pair<const Ids&, const Ids&> TransformerEmbedder::inputs(const TokenFeatures& features) {
  const Ids& tokens = input(features, "token_ids", "pretrained_transformer");
  const Ids& types = input(features, "type_ids", "pretrained_transformer");
  check_fit(tokens.id_count, architecture().word_pieces, "word pieces");
  check_fit(types.id_count, architecture().token_types, "token types");
  if (!given_pieces_) given_pieces_ = tokens.words;
  return {tokens, types};
}

std::optional<Diagnostic> TransformerEmbedder::check_tokenizer(PretrainedStore& pretrained) const {
  if (!given_pieces_ || !options_.weights.load_weights || options_.weights.override_weights_file) return std::nullopt;
  std::shared_ptr<const PretrainedTokenizer> own;
  try {
    own = load_tokenizer(model_name(), pretrained);
  } catch (const Error&) {
    return std::nullopt;  // An embedder's model need not have a tokenizer.
  }
  // Either vocabulary may end with added tokens.
  const auto [given, expected] = std::ranges::mismatch(*given_pieces_, own->pieces());
  if (given == given_pieces_->end() || expected == own->pieces().end()) return std::nullopt;
  return (options_.place / "model_name")
      .diagnose(Code::tokenizer_mismatch,
                fmt::format("the texts are indexed with another tokenizer than that of `{}`", model_name()),
                Severity::warning)
      .with_note(fmt::format("the id {} is `{}` to the indexer, but `{}` to the model", given - given_pieces_->begin(),
                             *given, *expected))
      .with_help("give the tokenizer, the indexer and the embedder the same `model_name`");
}

Packed TransformerEmbedder::forward_first(const TokenFeatures& features) {
  const auto [tokens, types] = inputs(features);
  const std::vector<int64_t>& lengths = tokens.layout->lengths;
  if (!fast_paths_are_on() || window_for(features) || !layer_weights_.empty() || std::ranges::count(lengths, 0) > 0) {
    return forward(features);
  }
  check_positions(*tokens.layout);
  return {backbone_->forward(tokens, types.values, States::first).back(),
          std::make_shared<const Layout>(std::vector<int64_t>(lengths.size(), 1), tokens.values.device())};
}

Packed TransformerEmbedder::forward(const TokenFeatures& features) {
  const auto [tokens, types] = inputs(features);
  const std::optional<int64_t> size = window_for(features);
  if (!size) return tokens.with(encode(tokens, types.values));

  const Windows windows(*tokens.layout, *size);
  const torch::Device device = tokens.values.device();
  const torch::Tensor sources = index_tensor(windows.sources, device);
  const Packed folded{tokens.values.index_select(0, sources), std::make_shared<const Layout>(windows.lengths, device)};
  // As in AllenNLP, a window's special tokens have type 0, even at the end of a pair.
  const torch::Tensor states =
      encode(folded, types.values.index_select(0, sources) * index_tensor(windows.inner, device));
  return tokens.with(states.index_select(0, index_tensor(windows.places, device)));
}

Packed TransformerEmbedder::forward_words(const TokenFeatures& features, Pooling pooling) {
  const Ids& counts = input(features, "piece_counts", "pretrained_transformer_mismatched");
  return pool_pieces(forward(features), counts, pooling);
}

std::optional<int64_t> TransformerEmbedder::window_for(const TokenFeatures& features) const {
  if (!features.contains("window")) return options_.max_length;
  const int64_t size = features.at("window").on_host().front();
  if (options_.max_length.value_or(size) == size) return size;
  throw Error((options_.place / "max_length")
                  .diagnose(Code::size_mismatch, fmt::format("`max_length` is {}, but the indexer's is {}",
                                                             options_.max_length.value(), size)));
}

torch::Tensor TransformerEmbedder::encode(const Packed& token_ids, const torch::Tensor& type_ids) const {
  check_positions(*token_ids.layout);
  const std::vector<torch::Tensor> states =
      backbone_->forward(token_ids, type_ids, layer_weights_.empty() ? States::last : States::all);
  if (layer_weights_.empty()) return states.back();
  const torch::Tensor mix_weights = torch::cat(layer_weights_).softmax(0);
  return mix_scale_ * torch::stack(torch::TensorList(states).slice(1), 2).matmul(mix_weights);
}

void TransformerEmbedder::check_positions(const Layout& layout) const {
  check_fit(layout.longest, architecture().positions, "positions");
}

void TransformerEmbedder::check_fit(int64_t needed, std::optional<int64_t> available, std::string_view what) const {
  if (!available || needed <= *available) return;
  throw Error((options_.place / "model_name")
                  .diagnose(Code::size_mismatch,
                            fmt::format("the model has {} {}, but its input needs {}", *available, what, needed))
                  .with_help("give the tokenizer, the indexer and the embedder the same `model_name`"));
}

Packed pool_pieces(const Packed& pieces, const Ids& counts, Pooling pooling) {
  const std::span<const int64_t> sizes = counts.on_host();
  std::vector<int64_t> inner;
  pieces.layout->for_each([&](int64_t first, int64_t length) {
    for (int64_t piece = first + 1; piece < first + length - 1; ++piece) inner.push_back(piece);
  });
  const torch::Device device = pieces.values.device();
  const Packed words{pieces.values.index_select(0, index_tensor(inner, device)),
                     std::make_shared<const Layout>(std::vector(sizes.begin(), sizes.end()), device)};
  if (pooling == Pooling::mean) return counts.with(words.means());
  return counts.with(pooling == Pooling::first ? words.first_tokens() : words.last_tokens());
}

void register_transformer_embedders(Registry& registry) {
  registry.add<TokenEmbedder, TransformerEmbedder>("pretrained_transformer",
                                                   "The states of a pretrained encoder, for each word piece.");
  registry.add<TokenEmbedder, MismatchedEmbedder>(
      "pretrained_transformer_mismatched",
      "A pretrained encoder's states, pooled for each word. It needs the indexer of this name.");
}

}  // namespace trainer
