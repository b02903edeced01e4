// The sequence encoders that only wrap or combine other modules.

#include <fmt/format.h>

#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"

namespace trainer {
namespace {

class PassThroughEncoder final : public Seq2SeqEncoder {
 public:
  struct Options {
    Place place;
    std::optional<int64_t> input_dim;

    void describe(Fields& field) { describe_input_width(field, "input_dim", input_dim); }
  };

  PassThroughEncoder(const Options& options, const Width& input, const BuildContext& /*context*/) : width_(input) {
    check_width(options.input_dim, options.place / "input_dim", input);
  }

  Packed forward(const Packed& tokens) override { return tokens; }
  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  Width width_;
};

class FeedForwardEncoder final : public Seq2SeqEncoder {
 public:
  struct Options {
    FeedForward::Options feedforward;

    void describe(Fields& field) { field("feedforward", feedforward, "The layers.").required(); }
  };

  FeedForwardEncoder(const Options& options, const Width& input, const BuildContext& /*context*/)
      : layers_(register_module("_feedforward", std::make_shared<FeedForward>(options.feedforward, input))) {}

  Packed forward(const Packed& tokens) override { return tokens.with(layers_->forward(tokens.values)); }
  [[nodiscard]] Width output_width() const override { return layers_->output_width(); }

 private:
  std::shared_ptr<FeedForward> layers_;
};

class ComposedEncoder final : public Seq2SeqEncoder {
 public:
  struct Options {
    std::vector<Spec<Seq2SeqEncoder>> encoders;

    void describe(Fields& field) {
      field("encoders", encoders, "Each takes the output of the one before.").required().not_empty();
    }
  };

  ComposedEncoder(const Options& options, Width input, const BuildContext& context) : width_(std::move(input)) {
    for (const Spec<Seq2SeqEncoder>& spec : options.encoders) {
      encoders_.push_back(register_module(fmt::format("encoder{}", encoders_.size()), spec.build(width_, context)));
      width_ = encoders_.back()->output_width();
    }
  }

  Packed forward(const Packed& tokens) override {
    Packed states = tokens;
    for (const auto& encoder : encoders_) states = encoder->forward(states);
    return states;
  }

  [[nodiscard]] Width output_width() const override { return width_; }

 private:
  std::vector<std::shared_ptr<Seq2SeqEncoder>> encoders_;
  Width width_;
};

}  // namespace

void register_sequence_encoders(Registry& registry) {
  registry.add<Seq2SeqEncoder, PassThroughEncoder>("pass_through", "Returns its input unchanged.");
  registry.add<Seq2SeqEncoder, FeedForwardEncoder>("feedforward", "The same layers for each token.");
  registry.add<Seq2SeqEncoder, ComposedEncoder>("compose", "Several encoders in turn.");
}

}  // namespace trainer
