
#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/nn/embedders.h"

namespace trainer {
namespace {

class BasicTextFieldEmbedder final : public TextFieldEmbedder {
 public:
  struct Options {
    Place place;
    std::map<std::string, Spec<TokenEmbedder>> token_embedders;

    void describe(Fields& field) {
      field("token_embedders", token_embedders, "One for each of the reader's `token_indexers`, under the same key.")
          .required()
          .not_empty();
    }

    void check() const {
      for (const auto& [key, embedder] : token_embedders) {
        if (key.find('.') == std::string::npos) continue;
        place.report(
            embedder.place().diagnose(Code::out_of_range, "the key becomes a module's name, and so cannot hold a dot"));
      }
    }
  };

  BasicTextFieldEmbedder(const Options& options, const BuildContext& context) {
    for (const auto& [key, embedder] : options.token_embedders) {
      embedders_[key] = register_module("token_embedder_" + key, embedder.build(context));
    }
  }

  Packed forward(const TextFeatures& text) override {
    if (keys_of(text) != keys_of(embedders_)) {
      throw Error((place() / "token_embedders")
                      .diagnose(Code::input_mismatch,
                                fmt::format("the embedders' keys are {}, but the reader's `token_indexers` are {}",
                                            quote_all(keys_of(embedders_)), quote_all(keys_of(text)))));
    }
    Packed embedded;
    std::vector<torch::Tensor> parts;
    for (const auto& [key, embedder] : embedders_) {
      const std::shared_ptr<const Layout> before = embedded.layout;
      embedded = embedder->forward(text.at(key));
      if (before && before->lengths != embedded.layout->lengths) {
        throw Error(
            embedder->place()
                .diagnose(Code::input_mismatch,
                          fmt::format("`{}` gives a different number of vectors from the embedders before it", key))
                .with_help("give all indexers the same `start_tokens` and `end_tokens`, and use words or word "
                           "pieces throughout"));
      }
      parts.push_back(embedded.values);
    }
    return parts.size() == 1 ? embedded : embedded.with(torch::cat(parts, -1));
  }

  Packed forward_first(const TextFeatures& text) override {
    if (embedders_.size() > 1 || keys_of(text) != keys_of(embedders_)) return forward(text);
    return embedders_.begin()->second->forward_first(text.begin()->second);
  }

  [[nodiscard]] Width output_width() const override {
    if (embedders_.size() == 1) return embedders_.begin()->second->output_width();
    Width width{0, place() / "token_embedders"};
    for (const auto& [key, embedder] : embedders_) width.size += embedder->output_width().size;
    return width;
  }

 private:
  std::map<std::string, std::shared_ptr<TokenEmbedder>> embedders_;
};

}  // namespace

const Ids& TokenEmbedder::input(const TokenFeatures& features, const std::string& name,
                                std::string_view indexer) const {
  if (features.contains(name)) return features.at(name);
  throw Error(place()
                  .diagnose(Code::input_mismatch,
                            fmt::format("the token indexer `{}` does not fit this embedder", place().key()))
                  .with_help(fmt::format("give the reader an indexer of type `{}` under that key", indexer)));
}

void register_text_field_embedders(Registry& registry) {
  registry.add<TextFieldEmbedder, BasicTextFieldEmbedder>(
      "basic", "Concatenates its token embedders' vectors, in the order of their keys.");
}

}  // namespace trainer
