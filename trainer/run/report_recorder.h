#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/model_view.h"
#include "trainer/engine/control_record.h"
#include "trainer/report/page.h"
#include "trainer/run/history.h"

namespace trainer {

/// The learning rate of an optimizer's parameter group.
struct LearningRate {
  std::string phase;  ///< Empty for a config without `phases`.
  size_t group = 0;
  double rate = 0;
};

/// Records what the report shows. It is the same on all ranks, so any of them can deliver it when it fails.
class ReportRecorder {
 public:
  /// `start` has the summary, and the outline as the probe found it. `parameters` must outlive this.
  ReportRecorder(const ParameterInfos& parameters, RunRecord start)
      : parameters_(parameters), start_(std::move(start)) {}

  void add_step(int64_t step, const std::vector<ControlRecord>& records, const std::vector<LearningRate>& rates);
  /// `seconds` has each rank's time spent loading data, computing and waiting since the last call.
  void add_epoch(const EpochResult& result, const std::vector<Json>& seconds);

  [[nodiscard]] RunRecord record() const;

  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  void add_point(int64_t step, double loss, const std::vector<LearningRate>& rates);

  const ParameterInfos& parameters_;
  RunRecord start_;
  RunRecord record_;
  int64_t steps_in_point_ = 1;
  int64_t steps_in_last_point_ = 0;

  // Over the updates of the last epoch that has any.
  bool epoch_is_over_ = true;
  double updates_ = 0;
  std::vector<double> gradients_;  ///< For each parameter, the number of those updates in which it had a gradient.
  std::vector<double> squared_norms_;
};

}  // namespace trainer
