#pragma once

#include <torch/nn/module.h>

#include <span>

#include "trainer/base/api.h"
#include "trainer/data/packed.h"
#include "trainer/nn/viterbi.h"
#include "trainer/text/tag_scheme.h"

namespace trainer {

/// A linear-chain conditional random field, with AllenNLP's parameter names.
class TRAINER_API Crf final : public torch::nn::Module {
 public:
  /// What the tags' weights scale: the emission scores; those and the outgoing transitions; or, after De Lannoy et
  /// al. (2012), each token's term of the log-likelihood.
  enum class Weighting { emission, emission_transition, lannoy };

  struct Settings {
    std::vector<std::string> tags;
    std::optional<TagScheme> constraints = std::nullopt;  ///< They apply only to decoding.
    bool with_boundaries = true;                          ///< Whether there are start and end transitions.
    std::vector<double> weights = {};                     ///< For each tag, or empty.
    Weighting weighting = Weighting::emission;
  };

  explicit Crf(const Settings& settings);

  /// The negative log-likelihood of `tags` [tokens] under `logits` [tokens, tags], summed over the sequences.
  /// `counted` [tokens], if it is defined, masks tokens as AllenNLP's `ignore_loss_on_o_tags` does.
  [[nodiscard]] torch::Tensor loss(const Packed& logits, const torch::Tensor& tags,
                                   const torch::Tensor& counted = {}) const;

  /// Viterbi decoding: for each sequence, its `count` best paths, best first.
  [[nodiscard]] std::vector<std::vector<ScoredPath>> decode(const Packed& logits, size_t count = 1) const;

 private:
  /// Adds the start and end transitions to the first and last tokens' scores, in [sequences, longest, tags].
  [[nodiscard]] torch::Tensor with_boundaries(const torch::Tensor& scores, const torch::Tensor& mask) const;
  /// These map [sequences, longest, ...] to [sequences]. `steps` is the transition matrix.
  [[nodiscard]] torch::Tensor log_partition(const torch::Tensor& scores, const torch::Tensor& steps,
                                            const torch::Tensor& tags, const torch::Tensor& mask) const;
  [[nodiscard]] torch::Tensor path_score(const torch::Tensor& scores, const torch::Tensor& steps,
                                         const torch::Tensor& tags, const torch::Tensor& mask) const;

  torch::Tensor transitions_;  ///< [from, to]
  torch::Tensor allowed_;      ///< 1 or 0 for [from, to], with the start and the end as two more tags.
  torch::Tensor start_;
  torch::Tensor end_;
  torch::Tensor weights_;
  std::optional<Weighting> weighting_;
};

}  // namespace trainer
