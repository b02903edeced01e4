// The models of `transformers` that classify texts and tokens, with a checkpoint's own head.

#include <fmt/format.h>

#include "trainer/models/problem.h"
#include "trainer/models/tagger.h"
#include "trainer/transformers/pretrained_head.h"

namespace trainer {
namespace {

class PretrainedClassifier final : public Model {
 public:
  struct Options {
    Place place;
    HeadedTransformer::Options network;
    Problem::Options problem;

    void describe(Fields& field) {
      network.describe(field);
      problem.describe(field);
    }
    void check() {
      network.place = problem.place = place;
      network.check();
      if (problem.problem_type) problem.check();  // Otherwise the checkpoint decides.
    }
  };

  PretrainedClassifier(Options options, const BuildContext& context) {
    const PretrainedSettings settings = options.network.model_name.settings(context.pretrained);
    Problem::Setup setup{.labels = {}, .has_new_head = !context.restoring};
    if (!options.network.new_head && has_head(settings, kSequenceHead)) {
      read_checkpoint_problem(settings, options.problem, setup);
    }
    options.problem.check();
    options.network.predicts_score = options.problem.type() == ProblemType::regression;
    network_ = add_layer<HeadedTransformer>(*this, "network", options.network, kSequenceHead, context);
    setup.labels = network_->labels();
    problem_ = register_module("problem", Problem::make(options.problem, setup));
    for (const auto& metric : problem_->metrics()) register_metric(metric);
  }

  Output forward(const Batch& batch) override {
    const TokenFeatures features = network_->features_in(batch);
    TransformerEmbedder& embedder = network_->embedder();
    return problem_->forward(
        batch, network_->logits(network_->shape().reads_mean ? embedder.forward(features).means()
                                                             : embedder.forward_first(features).first_tokens()));
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows = Model::decode(batch, output);
    for (Json& row : rows) problem_->add_answer(row);
    return rows;
  }

 private:
  /// Takes the problem type and the thresholds from a checkpoint whose head is kept.
  static void read_checkpoint_problem(const PretrainedSettings& settings, Problem::Options& problem,
                                      Problem::Setup& setup) {
    setup.has_new_head = false;
    if (!problem.problem_type) problem.problem_type = name_of(problem_type_in(settings));
    if (const size_t outputs = labels_in(settings).size(); problem.type() == ProblemType::regression && outputs != 1) {
      throw Error((problem.place / "problem_type")
                      .diagnose(Code::size_mismatch,
                                fmt::format("a regression has one output, but the checkpoint's head has {}", outputs))
                      .with_help("to train a head that has one, add `new_head: true`"));
    }
    const Json thresholds = settings.get(kThresholdsSetting, nullptr);
    for (const auto& [label, value] : thresholds.items()) {
      if (value.is_number()) setup.thresholds[label] = value;
    }
  }

  std::shared_ptr<HeadedTransformer> network_;
  std::shared_ptr<Problem> problem_;
};

class PretrainedTagger final : public Tagger {
 public:
  struct Options {
    Place place;
    HeadedTransformer::Options network;
    Scoring scoring;

    void describe(Fields& field) {
      network.describe(field);
      scoring.describe_metrics(field);
    }
    void check() {
      network.place = scoring.place = place;
      scoring.label_namespace = network.label_namespace;
      network.check();
      scoring.check();
    }
  };

  PretrainedTagger(const Options& options, const BuildContext& context)
      : network_(add_layer<HeadedTransformer>(*this, "network", options.network, kTokenHead, context)) {
    set_up_metrics(network_->labels(), options.scoring, context);
  }

  Output forward(const Batch& batch) override {
    const Packed words = network_->embedder().forward_words(network_->features_in(batch), Pooling::first);
    const Packed logits = words.with(network_->logits(words.values));
    Output output = greedy_output(batch, logits);
    if (!batch.has("tags")) return output;
    output.weight = static_cast<double>(logits.values.size(0));
    output.loss = torch::cross_entropy_loss(logits.values, batch.at("tags").values);
    return output;
  }

 private:
  std::shared_ptr<HeadedTransformer> network_;
};

}  // namespace

void register_pretrained_models(Registry& registry) {
  registry.add<Model, PretrainedClassifier>(
      "pretrained_classifier", "`AutoModelForSequenceClassification`: it keeps a checkpoint's own head and labels.");
  registry.add<Model, PretrainedTagger>("pretrained_tagger",
                                        "`AutoModelForTokenClassification`, which tags each word by its first piece.");
}

}  // namespace trainer
