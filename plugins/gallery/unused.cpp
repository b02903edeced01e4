// Layers that never learn.

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

class LeftoverLayer final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override { return classify(encoder_->forward(embed(batch)).tanh(), batch); }

 private:
  Linear input_proj_ = add_linear("input_proj");
  Linear encoder_ = add_linear("encoder");
};

class DetachedDecoder final : public TextModel {
 public:
  struct Options : TextModel::Options {
    Spec<Mlp> decoder;
    std::string cut = "detach";

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      TextModel::Options::describe(field);
      field("decoder", decoder, "Refines the text's vector.");
      field("cut", cut, "What happens to the decoder's result.")
          .one_of({"detach", "data", "no_grad", "argmax", "cast", "none"});
    }
  };

  DetachedDecoder(const Options& options, const BuildContext& context)
      : TextModel(options, context),
        decoder_(register_module("decoder", options.decoder.build(width()))),
        cut_(options.cut) {}

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    return classify(text + decode_text(text), batch);
  }

 private:
  [[nodiscard]] torch::Tensor decode_text(const torch::Tensor& text) const {
    const torch::AutoGradMode mode(cut_ != "no_grad" && torch::GradMode::is_enabled());
    const torch::Tensor decoded = decoder_->forward(text);
    if (cut_ == "detach") return decoded.detach();
    if (cut_ == "data") return decoded.data();
    if (cut_ == "argmax") return torch::one_hot(decoded.argmax(-1), width());
    return cut_ == "cast" ? (decoded * 16).to(torch::kInt64) / 16 : decoded;
  }

  std::shared_ptr<Mlp> decoder_;
  std::string cut_;
};

class DetachedEncoder final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override { return classify(embed(batch).detach(), batch); }
};

}  // namespace

void register_unused(Registry& registry) {
  registry.add<Model, LeftoverLayer>("leftover_layer", "Has a layer that it never calls.");
  registry.add<Model, DetachedDecoder>("detached_decoder", "Cuts its decoder off from the gradient.");
  registry.add<Model, DetachedEncoder>("detached_encoder", "Cuts its embedder off from the gradient.");
}

}  // namespace trainer::gallery
