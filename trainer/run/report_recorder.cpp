#include "trainer/run/report_recorder.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace trainer {

void ReportRecorder::add_step(int64_t step, const std::vector<ControlRecord>& records,
                              const std::vector<LearningRate>& rates) {
  if (std::ranges::none_of(records, &ControlRecord::has_update)) return;
  if (const double loss = step_loss(records); std::isfinite(loss)) add_point(step, loss, rates);
  if (std::exchange(epoch_is_over_, false)) {
    updates_ = 0;
    gradients_ = squared_norms_ = std::vector<double>(parameters_.size());
  }
  ++updates_;
  for (size_t i = 0; i < gradients_.size(); ++i) {
    bool reached = false;
    for (const ControlRecord& record : records) {
      if (!record.has_update() || !record.reached[i]) continue;
      reached = true;
      squared_norms_[i] += record.gradient_norms[i] * record.gradient_norms[i];
    }
    gradients_[i] += reached ? 1 : 0;
  }
}

// However long the run, the curve keeps at most this many points, by merging neighbours.
void ReportRecorder::add_point(int64_t step, double loss, const std::vector<LearningRate>& rates) {
  constexpr size_t kMaxCurvePoints = 400;
  std::vector<RunRecord::Point>& points = record_.points;
  if (steps_in_last_point_ == 0) {
    if (points.size() == kMaxCurvePoints) {
      for (size_t i = 0; i < kMaxCurvePoints; i += 2) {
        points[i / 2] = {points[i + 1].step, (points[i].loss + points[i + 1].loss) / 2, points[i + 1].rates};
      }
      points.resize(kMaxCurvePoints / 2);
      steps_in_point_ *= 2;
    }
    points.emplace_back();
  }
  RunRecord::Point& point = points.back();
  point.step = step;
  point.loss += (loss - point.loss) / static_cast<double>(++steps_in_last_point_);
  steps_in_last_point_ %= steps_in_point_;
  for (const auto& [phase, group, rate] : rates) {
    point.rates[fmt::format("{}{}group {}", phase, phase.empty() ? "" : ", ", group)] = rate;
  }
}

void ReportRecorder::add_epoch(const EpochResult& result, const std::vector<Json>& seconds) {
  epoch_is_over_ = true;
  // However long the run, the curves keep the latest epoch, and at most this many at even intervals.
  constexpr size_t kMaxCurveEpochs = 100;
  const auto number = static_cast<size_t>(result.epoch);
  const size_t interval = std::bit_ceil((number / kMaxCurveEpochs) + 1);
  std::erase_if(record_.epochs, [&](const RunRecord::Epoch& epoch) { return epoch.number % interval != 0; });
  record_.epochs.push_back({result.training, result.validation.value_or(Scores()), number});
  record_.seconds.resize(std::max(record_.seconds.size(), seconds.size()));
  for (size_t rank = 0; rank < seconds.size(); ++rank) {
    for (size_t use = 0; double& total : record_.seconds[rank]) total += seconds[rank].at(use++).get<double>();
  }
}

RunRecord ReportRecorder::record() const {
  RunRecord record = record_;
  record.summary = start_.summary;
  record.outline = start_.outline;
  for (OutlineEntry& entry : record.outline) {
    const auto found = std::ranges::find(parameters_, entry.name, &ParameterInfo::name);
    const auto i = static_cast<size_t>(found - parameters_.begin());
    if (i >= gradients_.size()) continue;
    entry.gradient_norm.reset();
    if (gradients_[i] > 0) entry.gradient_norm = std::sqrt(squared_norms_[i] / gradients_[i]);
    if (gradients_[i] > 0 && entry.state != "conditional") {
      entry.state = gradients_[i] < updates_ ? "conditional" : "trained";
    }
    if (gradients_[i] > 0 && squared_norms_[i] == 0) entry.state = "stalled";
    if (gradients_[i] == 0 && entry.state == "trained") {
      entry.state = found->tensor.requires_grad() ? "conditional" : "frozen";
    }
  }
  return record;
}

Json ReportRecorder::state() const {
  const auto by_name = [&](const std::vector<double>& values) {
    Json named = Json::object();
    for (size_t i = 0; i < values.size(); ++i) named[parameters_[i].name] = values[i];
    return named;
  };
  return {{"record", record_},
          {"steps_in_point", steps_in_point_},
          {"steps_in_last_point", steps_in_last_point_},
          {"updates", updates_},
          {"epoch_is_over", epoch_is_over_},
          {"gradients", by_name(gradients_)},
          {"squared_norms", by_name(squared_norms_)}};
}

void ReportRecorder::restore(const Json& state) {
  state.at("record").get_to(record_);
  steps_in_point_ = state.at("steps_in_point");
  steps_in_last_point_ = state.at("steps_in_last_point");
  updates_ = state.at("updates");
  epoch_is_over_ = state.at("epoch_is_over");
  if (state.at("gradients").empty()) return;
  for (const ParameterInfo& parameter : parameters_) {
    gradients_.push_back(state.at("gradients").at(parameter.name));
    squared_norms_.push_back(state.at("squared_norms").at(parameter.name));
  }
}

}  // namespace trainer
