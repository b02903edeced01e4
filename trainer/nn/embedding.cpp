// Learned vectors for words and characters.

#include <fmt/format.h>
#include <torch/nn/init.h>

#include <charconv>

#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/lookup.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"
#include "trainer/nn/layers.h"
#include "trainer/text/word_vectors.h"

namespace trainer {
namespace {

/// Returns nothing unless the text consists of numbers that are finite in float32.
std::optional<std::vector<float>> parse_numbers(std::string_view text) {
  std::vector<float> numbers;
  while (!text.empty()) {
    double number = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    const bool is_finite = std::isfinite(static_cast<float>(number));
    if (failure != std::errc() || !is_finite || (end != text.end() && *end != ' ' && *end != '\t')) return std::nullopt;
    numbers.push_back(static_cast<float>(number));
    text = trimmed({end, text.end()});
  }
  return numbers;
}

/// Fills `table` with the file's vectors for `words`. Other rows are sampled with the same mean and variance.
void read_vectors(const std::string& location, const std::vector<std::string>& words, const torch::Tensor& table,
                  Reporter& reporter) {
  std::unordered_map<std::string_view, int64_t> ids;
  for (int64_t id = 0; const std::string& word : words) ids.emplace(word, id++);
  std::map<int64_t, torch::Tensor> found;
  for_each_word_vector(location, reporter, [&](std::string_view word, std::string_view rest, int line) {
    const auto id = ids.find(word);
    if (id == ids.end() || id->second >= table.size(0)) return;
    const auto numbers = parse_numbers(rest);
    if (numbers && std::ssize(*numbers) == table.size(1)) {
      found[id->second] = torch::tensor(*numbers);
      return;
    }
    // A few of GloVe's words have spaces, such as ". . .".
    const bool longer_word = std::ranges::count(rest, ' ') >= table.size(1) && (!numbers || !found.empty());
    if (longer_word) return;
    throw Error(Diagnostic(numbers ? Code::size_mismatch : Code::invalid_data,
                           numbers ? fmt::format("the vector of `{}` has {} numbers, but `embedding_dim` is {}", word,
                                                 numbers->size(), table.size(1))
                                   : fmt::format("the vector of `{}` is not made of finite numbers", word))
                    .in(location, line));
  });
  if (found.empty()) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no vector for any word of the vocabulary").in(location));
  }
  std::vector<torch::Tensor> vectors;
  for (const auto& [id, vector] : found) vectors.push_back(vector);
  const torch::Tensor all = torch::stack(vectors);
  table.normal_(all.mean().item<double>(), all.std(/*unbiased=*/false).item<double>());
  for (const auto& [id, vector] : found) table[id].copy_(vector);
  reporter.say(fmt::format("{} has vectors for {} of {}.", location, found.size(), counted(std::ssize(words), "word")));
}

class Embedding final : public TokenEmbedder {
 public:
  struct Options {
    Place place;
    int64_t embedding_dim = 0;
    std::optional<int64_t> num_embeddings;
    std::optional<int64_t> projection_dim;
    std::optional<int64_t> padding_index;
    std::string vocab_namespace = "tokens";
    std::optional<std::string> pretrained_file;
    bool trainable = true;
    bool scale_grad_by_freq = false;
    bool sparse = false;

    void describe(Fields& field) {
      field("embedding_dim", embedding_dim, "The width of a vector.").required().at_least(1).fits_int32();
      field("num_embeddings", num_embeddings, "The number of vectors. By default, one for each word.")
          .at_least(1)
          .fits_int32();
      field("projection_dim", projection_dim, "Adds a linear projection to this width.").at_least(1).fits_int32();
      field("padding_index", padding_index, "The index of a vector that stays zero.").at_least(0);
      field("vocab_namespace", vocab_namespace, "The indexer's namespace.");
      field("pretrained_file", pretrained_file,
            "Initial vectors, in GloVe's text format. Other words get random ones with the same mean and variance.");
      field("trainable", trainable, "Whether the vectors are trained.");
      field("scale_grad_by_freq", scale_grad_by_freq, "Divides a vector's gradient by its word's count in the batch.");
      field("sparse", sparse, "Uses a sparse gradient, with only the batch's rows. The result is the same.");
      field.unsupported("weight");
      field.unsupported("max_norm");
      field.unsupported("norm_type", 2);
    }

    void check() const {
      if (!sparse || !scale_grad_by_freq) return;
      place.report(
          (place / "sparse").diagnose(Code::conflicting_options, "a sparse gradient cannot have `scale_grad_by_freq`"));
    }
  };

  Embedding(const Options& options, const BuildContext& context) : options_(options) {
    const std::vector<std::string>& words = context.vocabulary.words(options.vocab_namespace);
    const int64_t rows = options.num_embeddings.value_or(std::ssize(words));
    if (rows == 0) {
      throw Error((options.place / "vocab_namespace")
                      .diagnose(Code::input_mismatch,
                                fmt::format("no indexer fills the namespace `{}`", options.vocab_namespace))
                      .with_help(suggest(options.vocab_namespace, context.vocabulary.namespaces(), "namespaces")));
    }
    if (options.padding_index >= rows) {
      throw Error(Code::out_of_range, fmt::format("`padding_index` must be below {}", rows));
    }
    const torch::Tensor table = torch::nn::init::xavier_uniform_(torch::empty({rows, options.embedding_dim}));
    if (!options.pretrained_file.value_or("").empty() && !context.restoring) {
      (options.place / "pretrained_file").blame([&] {
        read_vectors(options.pretrained_file.value(), words, table, context.pretrained.reporter());
      });
    }
    if (options.padding_index) table[*options.padding_index].zero_();
    weight_ = register_parameter("weight", table, options.trainable);
    if (options.projection_dim) {
      projection_ =
          add_layer<torch::nn::LinearImpl>(*this, "_projection", options.embedding_dim, *options.projection_dim);
    }
  }

  Packed forward(const TokenFeatures& features) override { return embed(input(features, "tokens", "single_id")); }

  [[nodiscard]] Packed embed(const Ids& ids) const {
    if (ids.id_count > weight_.size(0)) {
      throw Error(
          options_.place
              .diagnose(Code::size_mismatch, fmt::format("the embedding has {} vectors, but its indexer has {} words",
                                                         weight_.size(0), ids.id_count))
              .with_help("leave `num_embeddings` out, and make `vocab_namespace` the indexer's `namespace`"));
    }
    const int64_t padding = options_.padding_index.value_or(-1);
    const torch::Tensor vectors =
        options_.scale_grad_by_freq || options_.sparse
            ? torch::embedding(weight_, ids.values, padding, options_.scale_grad_by_freq, options_.sparse)
            : look_up(weight_, ids.values, padding);
    return ids.with(projection_ ? projection_->forward(vectors) : vectors);
  }

  [[nodiscard]] Width output_width() const override {
    return {options_.projection_dim.value_or(options_.embedding_dim),
            options_.place / (projection_ ? "projection_dim" : "embedding_dim")};
  }

  [[nodiscard]] bool grows_with_vocabulary() const override { return true; }

 private:
  Options options_;
  torch::Tensor weight_;
  Linear projection_;
};

class CharacterEncoder final : public TokenEmbedder {
 public:
  struct Table : Embedding::Options {
    std::string type = "embedding";

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      Embedding::Options::describe(field);
      field("type", type, "Optional, since there is only one type.").one_of({"embedding"});
    }
  };

  struct Options {
    Table embedding;
    Spec<Seq2VecEncoder> encoder;
    double dropout = 0;

    void describe(Fields& field) {
      field("embedding", embedding, "The characters' vectors. Its `vocab_namespace` should be the indexer's.")
          .required();
      field("encoder", encoder, "Turns a word's characters into one vector.");
      field("dropout", dropout, "Applied to the encoder's output.").at_least(0).below(1);
    }
  };

  CharacterEncoder(const Options& options, const BuildContext& context)
      : table_(add_layer<Embedding>(*this, "_embedding._module", options.embedding, context)),
        encoder_(options.encoder.build(table_->output_width(), context)),
        dropout_(options.dropout) {
    register_at(*this, "_encoder._module", encoder_);
  }

  Packed forward(const TokenFeatures& features) override {
    const Ids& characters = input(features, "token_characters", "characters");
    return {drop_out(encoder_->forward(table_->embed(characters)), dropout_, is_training()), characters.rows};
  }

  [[nodiscard]] Width output_width() const override { return encoder_->output_width(); }

 private:
  std::shared_ptr<Embedding> table_;
  std::shared_ptr<Seq2VecEncoder> encoder_;
  double dropout_;
};

}  // namespace

void register_embeddings(Registry& registry) {
  registry.add<TokenEmbedder, Embedding>("embedding", "A learned vector for each word.");
  registry.add<TokenEmbedder, CharacterEncoder>("character_encoding", "A vector for each word, from its characters.");
}

}  // namespace trainer
