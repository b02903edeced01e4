// A GAN: two losses, each for a part of one model.

#include <cmath>

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

class Moments final : public Metric {
 public:
  void update(const torch::Tensor& values) {
    merge({values.numel(), values.sum().item<double>(), values.square().sum().item<double>()});
  }

  [[nodiscard]] Scores scores() const override {
    const double count = std::max(sums_[0], 1.0);
    const double mean = sums_[1] / count;
    return {{"mean", mean}, {"deviation", std::sqrt(std::max((sums_[2] / count) - (mean * mean), 0.0))}};
  }
  [[nodiscard]] Json state() const override { return sums_; }
  void merge(const Json& state) override {
    for (size_t i = 0; i < sums_.size(); ++i) sums_.at(i) += state[i].get<double>();
  }
  void clear() override { sums_ = {}; }

 private:
  std::array<double, 3> sums_{};  ///< The count, the sum and the sum of squares.
};

/// Learns to draw from a normal distribution. Each row of a batch stands for some samples, whatever its text.
class Gan final : public Model {
 public:
  struct Options {
    Spec<Mlp> discriminator;
    double mean = 0;
    double deviation = 1;

    void describe(Fields& field) {
      field("discriminator", discriminator, "Tells real samples from generated ones.");
      field("mean", mean, "The mean of the real samples.");
      field("deviation", deviation, "The standard deviation of the real samples.").above(0);
    }
  };

  explicit Gan(const Options& options)
      : options_(options),
        generator_(register_module("generator", torch::nn::Linear(kNoiseWidth, 1))),
        discriminator_(register_module("discriminator", options.discriminator.build(1))) {}

  [[nodiscard]] std::vector<std::string> phases() const override { return {"discriminator", "generator"}; }

  Output forward_phase(const Batch& batch, const std::string& phase) override {
    if (phase == "generator") return forward(batch);
    const torch::Tensor fake = generate(batch).detach();
    const torch::Tensor real = options_.mean + options_.deviation * torch::randn_like(fake);
    return {cross_entropy(real, /*is_real=*/true) + cross_entropy(fake, /*is_real=*/false),
            static_cast<double>(batch.size()),
            {}};
  }

  Output forward(const Batch& batch) override {
    const torch::Tensor fake = generate(batch);
    moments_->update(fake.detach());
    return {cross_entropy(fake, /*is_real=*/true), static_cast<double>(batch.size()), {{"samples", fake.squeeze(-1)}}};
  }

 private:
  static constexpr int64_t kNoiseWidth = 4;
  static constexpr int64_t kSamplesInRow = 16;

  /// [rows, samples, 1]
  [[nodiscard]] torch::Tensor generate(const Batch& batch) const {
    return generator_->forward(torch::randn({batch.size(), kSamplesInRow, kNoiseWidth}, generator_->weight.options()));
  }

  /// The discriminator's cross-entropy.
  [[nodiscard]] torch::Tensor cross_entropy(const torch::Tensor& samples, bool is_real) const {
    return torch::softplus(discriminator_->forward(samples) * (is_real ? -1 : 1)).mean();
  }

  Options options_;
  Linear generator_;
  std::shared_ptr<Mlp> discriminator_;
  std::shared_ptr<Moments> moments_ = register_metric(std::make_shared<Moments>());
};

}  // namespace

void register_gan(Registry& registry) {
  registry.add<Model, Gan>("gan", "Learns a normal distribution, in two phases.");
}

}  // namespace trainer::gallery
