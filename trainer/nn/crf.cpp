#include "trainer/nn/crf.h"

#include <torch/nn/init.h>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/partition.h"

namespace trainer {
namespace {

torch::Tensor allowed_transitions(const Crf::Settings& settings) {
  const auto count = std::ssize(settings.tags);
  if (!settings.constraints) return torch::ones({count + 2, count + 2});
  torch::Tensor allowed = torch::zeros({count + 2, count + 2});
  auto cells = allowed.accessor<float, 2>();
  const auto tag = [&](int64_t id) { return id < count ? settings.tags[static_cast<size_t>(id)] : ""; };
  for (int64_t from = 0; from <= count; ++from) {
    for (int64_t to = 0; to <= count; ++to) {
      if (settings.constraints->allows(tag(from), tag(to))) cells[from][to == count ? to + 1 : to] = 1;
    }
  }
  return allowed;
}

}  // namespace

Crf::Crf(const Settings& settings) {
  const auto count = std::ssize(settings.tags);
  transitions_ = register_parameter("transitions", torch::nn::init::xavier_normal_(torch::empty({count, count})));
  allowed_ = register_parameter("_constraint_mask", allowed_transitions(settings), /*requires_grad=*/false);
  if (settings.with_boundaries) {
    start_ = register_parameter("start_transitions", torch::randn({count}));
    end_ = register_parameter("end_transitions", torch::randn({count}));
  }
  if (settings.weights.empty()) return;
  weights_ = register_buffer("label_weights", torch::tensor(settings.weights, torch::kFloat32));
  weighting_ = settings.weighting;
}

torch::Tensor Crf::loss(const Packed& logits, const torch::Tensor& tags, const torch::Tensor& counted) const {
  if (logits.layout->longest == 0) return logits.values.sum();
  const torch::Tensor mask = counted.defined() ? logits.with(counted).padded() : logits.layout->mask;
  const torch::Tensor gold = logits.with(tags).padded();
  const torch::Tensor scores = logits.padded().to(transitions_.dtype());
  const torch::Tensor weighted_scores = weighting_ ? scores * weights_ : scores;
  const bool weighs_transitions = weighting_ && weighting_ != Weighting::emission;
  const torch::Tensor weighted_transitions = weighs_transitions ? transitions_ * weights_.unsqueeze(1) : transitions_;
  torch::Tensor total;
  if (weighting_ == Weighting::lannoy) {
    total = log_partition(scores, transitions_, gold, mask);
  } else if (!counted.defined() && suits_loops(scores) && suits_log_partitions(weighted_transitions)) {
    total = log_partitions(logits.with_padded(with_boundaries(weighted_scores, mask)), weighted_transitions);
  } else {
    total = log_partition(weighted_scores, weighted_transitions, gold, mask);
  }
  return ((total - path_score(weighted_scores, weighted_transitions, gold, mask)) * mask.any(1)).sum();
}

torch::Tensor Crf::with_boundaries(const torch::Tensor& scores, const torch::Tensor& mask) const {
  if (!start_.defined()) return scores;
  const torch::Tensor positions = torch::arange(mask.size(1), mask.device()).unsqueeze(1);
  return scores + torch::where(positions == 0, start_, 0) +
         torch::where(positions == mask.sum(1).view({-1, 1, 1}) - 1, end_, 0);
}

torch::Tensor Crf::log_partition(const torch::Tensor& scores, const torch::Tensor& steps, const torch::Tensor& tags,
                                 const torch::Tensor& mask) const {
  const std::vector<torch::Tensor> columns = scores.unbind(1);
  const bool by_token = weighting_ == Weighting::lannoy;
  torch::Tensor alpha = start_.defined() ? start_ + columns.front() : columns.front();  // [sequences, tags]
  std::vector<torch::Tensor> prefixes = {alpha};
  for (int64_t i = 1; i < scores.size(1); ++i) {
    const torch::Tensor next = (alpha.unsqueeze(2) + steps).logsumexp(1) + columns[static_cast<size_t>(i)];
    alpha = torch::where(mask.narrow(1, i, 1), next, alpha);
    if (by_token) prefixes.push_back(alpha);
  }
  torch::Tensor total = (end_.defined() ? alpha + end_ : alpha).logsumexp(1);
  if (!by_token) return total;
  // Lannoy's weighting scales each token's increment to the log-partition of the prefix before it.
  const torch::Tensor increments = torch::constant_pad_nd(torch::stack(prefixes, 1).logsumexp(2), {1, 0}).diff(1, 1);
  return total + (increments * (weights_.take(tags) - 1)).sum(1);
}

torch::Tensor Crf::path_score(const torch::Tensor& scores, const torch::Tensor& steps, const torch::Tensor& tags,
                              const torch::Tensor& mask) const {
  const int64_t inner = tags.size(1) - 1;
  const torch::Tensor last_tags = tags.gather(1, (mask.sum(1, /*keepdim=*/true) - 1).clamp_min(0));
  // The last column is scored with the tag at index `mask.sum() - 1`. That is its own tag unless the mask has holes.
  const torch::Tensor read = torch::cat({tags.narrow(1, 0, inner), last_tags}, 1);
  const torch::Tensor emitted = (scores.gather(2, read.unsqueeze(2)).squeeze(2) * mask).sum(1);
  const torch::Tensor pairs = tags.narrow(1, 0, inner) * steps.size(0) + tags.narrow(1, 1, inner);
  const torch::Tensor transition_scores = steps.flatten().index_select(0, pairs.flatten()).view_as(pairs);
  torch::Tensor total = emitted + (transition_scores * mask.narrow(1, 1, inner)).sum(1);
  if (!start_.defined()) return total;
  return total + start_.index_select(0, tags.select(1, 0)) + end_.index_select(0, last_tags.squeeze(1));
}

std::vector<std::vector<ScoredPath>> Crf::decode(const Packed& logits, size_t count) const {
  constexpr double kForbidden = -10000;
  const int64_t tags = transitions_.size(0);
  const auto on_host = [](const torch::Tensor& values) {
    return values.detach().to(torch::kCPU, torch::kFloat32).contiguous();
  };
  const auto constrained = [&](const torch::Tensor& values, const torch::Tensor& allowed) {
    const torch::Tensor host = on_host(
        torch::where(allowed != 0, values.defined() ? values.detach() : torch::zeros_like(allowed), kForbidden));
    return std::vector(host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel());
  };
  const Chain chain{constrained(start_, allowed_[tags].narrow(0, 0, tags)),
                    constrained(transitions_, allowed_.narrow(0, 0, tags).narrow(1, 0, tags)),
                    constrained(end_, allowed_.select(1, tags + 1).narrow(0, 0, tags))};
  const torch::Tensor scores = on_host(logits.values);
  std::vector<std::vector<ScoredPath>> paths;
  logits.layout->for_each([&](int64_t first, int64_t length) {
    paths.push_back(best_paths(
        chain, {scores.const_data_ptr<float>() + (first * tags), static_cast<size_t>(length * tags)}, count));
  });
  return paths;
}

}  // namespace trainer
