#include "trainer/engine/control_record.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <numeric>

#include "trainer/engine/gradients.h"

namespace trainer {
namespace {

double mean_or_zero(double sum, double count) { return count > 0 ? sum / count : 0; }

}  // namespace

void ControlRecord::measure(const std::vector<torch::Tensor>& parameters, const std::vector<torch::Tensor>& own_losses,
                         const std::vector<torch::Tensor>& penalties) {
  std::vector<torch::Tensor> scalars = own_losses;
  scalars.insert(scalars.end(), penalties.begin(), penalties.end());
  Readings readings = read_norms_and_scalars(parameters, scalars);
  const auto first_penalty = readings.scalars.begin() + std::ssize(own_losses);
  loss_sum = std::accumulate(readings.scalars.begin(), first_penalty, loss_sum);
  penalty = std::accumulate(first_penalty, readings.scalars.end(), penalty);
  gradient_norms = std::move(readings.norms);
}

void ControlRecord::sum_over(Group& group) {
  const std::array scalars = {&weight, &loss_sum, &losses, &rows, &stops, &saves};
  std::vector<double> values(reached.begin(), reached.end());
  values.insert(values.end(), trainable.begin(), trainable.end());
  values.insert(values.end(), forward_seconds.begin(), forward_seconds.end());
  for (const double* scalar : scalars) values.push_back(*scalar);
  group.sum(torch::from_blob(values.data(), {std::ssize(values)}, torch::kFloat64));
  auto next = values.begin();
  for (auto&& flag : reached) flag = *next++ > 0;
  for (auto&& flag : trainable) flag = *next++ > 0;
  for (double& seconds : forward_seconds) seconds = *next++;
  for (double* scalar : scalars) *scalar = *next++;
}

double loss_of(const std::vector<ControlRecord>& records) {
  double loss = 0;
  for (const ControlRecord& record : records) loss += mean_or_zero(record.loss_sum, record.losses) + record.penalty;
  return loss;
}

Scores memory_of_ranks(Group& group) {
  constexpr double kMebibyte = 1024 * 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double reserved_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> reserved_pages >> resident_pages;
  const Json own = {resident_pages * getpagesize() / kMebibyte,
                    static_cast<double>(usage.ru_maxrss) * 1024 / kMebibyte};

  Scores memory;
  for (int rank = 0; const Json& sizes : group.gather(own)) {
    memory[std::format("training_worker_{}_memory_MB", rank)] = sizes.at(0);
    memory[std::format("peak_worker_{}_memory_MB", rank++)] = sizes.at(1);
  }
  return memory;
}

void EpochTotals::clear() {
  phases_.assign(phases_.size(), {});
  skipped_steps_ = 0;
}

Json EpochTotals::state() const {
  Json sums = Json::array();
  for (const Sums& phase : phases_) {
    sums.push_back({phase.loss, phase.penalty, phase.losses, phase.gradient_norm, phase.updates});
  }
  return {{"phases", sums}, {"skipped_steps", skipped_steps_}};
}

void EpochTotals::restore(const Json& state) {
  phases_.clear();
  for (const Json& sums : state.at("phases")) {
    phases_.push_back({sums.at(0), sums.at(1), sums.at(2), sums.at(3), sums.at(4)});
  }
  skipped_steps_ = state.at("skipped_steps");
}

void EpochTotals::add(const std::vector<ControlRecord>& records) {
  if (std::ranges::any_of(records, &ControlRecord::skipped)) ++skipped_steps_;
  for (size_t i = 0; i < records.size(); ++i) {
    const ControlRecord& record = records[i];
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
    for (size_t group = 0; const Optimizer::Group& members : learner_.phases[i].optimizer->groups()) {
      const std::string name = std::format("{}learning_rate_{}", prefix, group++);
      if (options.should_log_learning_rate && !members.parameters.empty()) scores[name] = members.rate;
    }
    if (options.grad_norm) scores[prefix + "grad_norm"] = mean_or_zero(sums.gradient_norm, sums.updates);
    if (!learner_.model->regularizer().regexes.empty()) scores["reg_loss"] += mean_or_zero(sums.penalty, sums.losses);
  }
  if (options.on_non_finite == "skip") scores["skipped_steps"] = skipped_steps_;
  return scores;
}

}  // namespace trainer
