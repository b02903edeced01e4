#include "trainer/models/model.h"

#include <ATen/autocast_mode.h>

#include <cmath>

#include "trainer/models/failures.h"

namespace trainer {
namespace {

Json json_of(const torch::Tensor& tensor) {
  if (tensor.dim() == 0) return tensor.is_floating_point() ? Json(tensor.item<double>()) : Json(tensor.item<int64_t>());
  if (tensor.dim() == 1 && tensor.is_floating_point()) {
    const torch::Tensor values = tensor.to(torch::kFloat64).contiguous();
    return std::vector(values.const_data_ptr<double>(), values.const_data_ptr<double>() + values.numel());
  }
  Json items = Json::array();
  for (const torch::Tensor& item : tensor.unbind()) items.push_back(json_of(item));
  return items;
}

void check_output(const Output& output) {
  TORCH_CHECK(std::isfinite(output.weight) && output.weight >= 0, "the loss's weight is ", output.weight);
  TORCH_CHECK(output.weight == 0 || (output.loss.defined() && output.loss.numel() == 1),
              "its output has a weight, but no scalar loss");
}

}  // namespace

std::vector<Json> Model::decode(const Batch& batch, const Output& output) const {
  std::vector<Json> rows(static_cast<size_t>(batch.size()), Json::object());
  for (const auto& [name, tensor] : output.tensors) {
    const Json values = json_of(tensor.detach().cpu());
    for (size_t row = 0; row < rows.size(); ++row) rows[row][name] = values.at(row);
  }
  return rows;
}

Scores Model::scores() const {
  Scores scores;
  for (const auto& metric : metrics_) scores.merge(metric->scores());
  return scores;
}

void Model::reset_metrics() {
  for (const auto& metric : metrics_) metric->clear();
}

Output run_forward(Model& model, const Batch& batch, const std::string& phase) {
  try {
    Output output =
        model.place().blame([&] { return phase.empty() ? model.forward(batch) : model.forward_phase(batch, phase); });
    // A model that uses autocast would otherwise go on reading stale copies of its weights.
    at::autocast::clear_cache();
    check_output(output);
    return output;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(diagnose_exception(error, Code::forward_failed, model, batch));
  }
}

}  // namespace trainer
