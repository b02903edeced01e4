#include "trainer/training/step_record.h"

#include <algorithm>
#include <array>

namespace trainer {
namespace {

double mean_or_zero(double sum, double count) { return count > 0 ? sum / count : 0; }

}  // namespace

void StepRecord::sum_over(Group& group) {
  const std::array scalars = {&weight, &loss_sum, &losses, &rows};
  std::vector<double> values(reached.begin(), reached.end());
  values.insert(values.end(), trainable.begin(), trainable.end());
  for (const double* scalar : scalars) values.push_back(*scalar);
  group.sum(torch::from_blob(values.data(), {std::ssize(values)}, torch::kFloat64));
  auto next = values.begin();
  for (auto&& flag : reached) flag = *next++ > 0;
  for (auto&& flag : trainable) flag = *next++ > 0;
  for (double* scalar : scalars) *scalar = *next++;
}

void EpochTotals::add(const std::vector<StepRecord>& records) {
  if (std::ranges::any_of(records, &StepRecord::skipped)) ++skipped_steps_;
  for (size_t i = 0; i < records.size(); ++i) {
    const StepRecord& record = records[i];
    Sums& sums = phases_[i];

    if (record.skipped || record.weight == 0) continue;
    sums.loss += record.loss_sum;
    sums.penalty += record.penalty * record.losses;
    sums.losses += record.losses;
    sums.gradient_norm += record.gradient_norm;
    ++sums.updates;
  }
}

double EpochTotals::loss() const {
  double loss = 0;
  for (const Sums& sums : phases_) loss += mean_or_zero(sums.loss + sums.penalty, sums.losses);
  return loss;
}

Scores EpochTotals::scores() const {
  const TrainerOptions& options = learner_.experiment.trainer;
  Scores scores = {{"loss", loss()}};
  for (size_t i = 0; i < phases_.size(); ++i) {
    const Sums& sums = phases_[i];
    const std::string prefix = options.phases.empty() ? "" : learner_.phases[i].name + "_";
    if (!prefix.empty()) scores[prefix + "loss"] = mean_or_zero(sums.loss + sums.penalty, sums.losses);
    if (options.grad_norm) scores[prefix + "grad_norm"] = mean_or_zero(sums.gradient_norm, sums.updates);
    if (!learner_.model->regularizer().regexes.empty()) scores["reg_loss"] += mean_or_zero(sums.penalty, sums.losses);
  }
  if (options.on_non_finite == "skip") scores["skipped_steps"] = skipped_steps_;
  return scores;
}

}  // namespace trainer
