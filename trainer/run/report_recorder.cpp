#include "trainer/run/report_recorder.h"

#include <cmath>
#include <format>

namespace trainer {

ReportRecorder::ReportRecorder(const TrainState& learner) : learner_(learner) {}

void ReportRecorder::add_step(int64_t step, const std::vector<ControlRecord>& records) {
  const auto updated = [](const ControlRecord& record) { return record.weight > 0 && !record.skipped; };
  if (std::ranges::none_of(records, updated)) return;
  if (const double loss = loss_of(records); std::isfinite(loss)) add_point(step, loss);
  if (std::exchange(epoch_is_over_, false)) {
    updates_ = 0;
    gradients_ = squared_norms_ = std::vector<double>(learner_.parameters.size());
  }
  ++updates_;
  for (size_t i = 0; i < gradients_.size(); ++i) {
    bool reached = false;
    for (const ControlRecord& record : records) {
      if (!updated(record) || !record.reached[i]) continue;
      reached = true;
      squared_norms_[i] += record.gradient_norms[i] * record.gradient_norms[i];
    }
    gradients_[i] += reached ? 1 : 0;
  }
}

// However long the run, the curve keeps at most this many points, by merging neighbours.
void ReportRecorder::add_point(int64_t step, double loss) {
  constexpr size_t kMostPoints = 400;
  std::vector<RunRecord::Point>& points = record_.points;
  if (steps_in_last_point_ == 0) {
    if (points.size() == kMostPoints) {
      for (size_t i = 0; i < kMostPoints; i += 2) {
        points[i / 2] = {points[i + 1].step, (points[i].loss + points[i + 1].loss) / 2, points[i + 1].rates};
      }
      points.resize(kMostPoints / 2);
      steps_in_point_ *= 2;
    }
    points.emplace_back();
  }
  RunRecord::Point& point = points.back();
  point.step = step;
  point.loss += (loss - point.loss) / static_cast<double>(++steps_in_last_point_);
  steps_in_last_point_ %= steps_in_point_;
  for (const Phase& phase : learner_.phases) {
    for (size_t number = 0; const Optimizer::Group& group : phase.optimizer->groups()) {
      const std::string name = std::format("{}{}group {}", phase.name, phase.name.empty() ? "" : ", ", number++);
      if (!group.parameters.empty()) point.rates[name] = group.rate;
    }
  }
}

void ReportRecorder::add_epoch(const EpochResult& result, const std::vector<Json>& seconds) {
  epoch_is_over_ = true;
  record_.epochs.push_back({result.training, result.validation.value_or(Scores())});
  record_.seconds.resize(std::max(record_.seconds.size(), seconds.size()));
  for (size_t rank = 0; rank < seconds.size(); ++rank) {
    for (size_t use = 0; double& total : record_.seconds[rank]) total += seconds[rank].at(use++).get<double>();
  }
}

RunRecord ReportRecorder::record() const {
  RunRecord record = record_;
  record.summary = learner_.summary;
  record.outline = learner_.outline;
  for (OutlineEntry& entry : record.outline) {
    const auto found = std::ranges::find(learner_.parameters, entry.name, &Parameter::name);
    const auto i = static_cast<size_t>(found - learner_.parameters.begin());
    if (i >= gradients_.size()) continue;
    entry.gradient_norm.reset();
    if (gradients_[i] > 0) entry.gradient_norm = std::sqrt(squared_norms_[i] / gradients_[i]);
    if (gradients_[i] > 0 && entry.state != "conditional") {
      entry.state = gradients_[i] < updates_ ? "conditional" : "trained";
    }
    if (gradients_[i] == 0 && entry.state == "trained") {
      entry.state = found->tensor.requires_grad() ? "conditional" : "frozen";
    }
  }
  return record;
}

Json ReportRecorder::state() const {
  return {{"record", record_},
          {"steps_in_point", steps_in_point_},
          {"steps_in_last_point", steps_in_last_point_},
          {"updates", updates_},
          {"epoch_is_over", epoch_is_over_},
          {"gradients", gradients_},
          {"squared_norms", squared_norms_}};
}

void ReportRecorder::restore(const Json& state) {
  state.at("record").get_to(record_);
  steps_in_point_ = state.at("steps_in_point");
  steps_in_last_point_ = state.at("steps_in_last_point");
  updates_ = state.at("updates");
  epoch_is_over_ = state.at("epoch_is_over");
  state.at("gradients").get_to(gradients_);
  state.at("squared_norms").get_to(squared_norms_);
}

}  // namespace trainer
