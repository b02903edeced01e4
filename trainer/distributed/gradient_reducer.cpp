#include "trainer/distributed/gradient_reducer.h"

#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/engine.h>

#include <algorithm>
#include <torch/csrc/distributed/c10d/logger.hpp>
#include <torch/csrc/distributed/c10d/reducer.hpp>

#include "trainer/distributed/backends.h"
#include "trainer/distributed/embedding_rows.h"

namespace trainer {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Passes the loss through, and also depends on every parameter, to which it gives no gradient. So each of the
/// Reducer's hooks fires exactly once, and "expected to have finished reduction" cannot occur.
struct TouchAll : torch::autograd::Function<TouchAll> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& loss, at::TensorList parameters) {
    context->saved_data["inputs"] = 1 + std::ssize(parameters);
    return loss.clone();
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    variable_list result(static_cast<size_t>(context->saved_data["inputs"].toInt()));
    result.front() = gradients.front();
    return result;
  }
};

/// Returns `action()`, during which all `parameters` require a gradient. The Reducer waits for each of its own,
/// also for one that the model has frozen meanwhile, or has unfrozen on other ranks only.
template <class Action>
auto while_trainable(const std::vector<torch::Tensor>& parameters, const Action& action) {
  std::vector<torch::Tensor> frozen;
  for (const torch::Tensor& parameter : parameters) {
    if (!parameter.requires_grad()) frozen.push_back(parameter.set_requires_grad(true));
  }
  auto result = action();
  for (const torch::Tensor& parameter : frozen) parameter.set_requires_grad(false);
  return result;
}

/// The constructor gained a twelfth argument after libtorch 2.10.
template <class... Arguments>
std::shared_ptr<c10d::Reducer> make_reducer(const Arguments&... arguments) {
  if constexpr (std::is_constructible_v<c10d::Reducer, Arguments...>) {
    return std::make_shared<c10d::Reducer>(arguments...);
  } else {
    return std::make_shared<c10d::Reducer>(arguments..., /*bucket_bytes_cap_list=*/std::vector<int64_t>());
  }
}

/// Last parameters first, as their gradients arrive. The buckets are never rebuilt from observed order: the order
/// of summation must depend on the parameters alone.
std::vector<std::vector<size_t>> assign_buckets(const std::vector<torch::Tensor>& parameters, int64_t bucket_bytes) {
  auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(parameters, {static_cast<size_t>(bucket_bytes)}));
  std::ranges::reverse(buckets);
  return buckets;
}

}  // namespace

struct DataParallel::Engine {
  std::vector<torch::Tensor> parameters;  ///< All but the tables.
  std::shared_ptr<c10d::Reducer> reducer;
  std::shared_ptr<c10d::Logger> logger;  ///< The Reducer crashes without one.
};

DataParallel::DataParallel(Group& group, std::vector<torch::Tensor> parameters, DistributedOptions options)
    : group_(group), parameters_(std::move(parameters)), options_(std::move(options)) {
  restart();
}

DataParallel::~DataParallel() = default;

void DataParallel::restart() {
  engine_.reset();
  std::vector<torch::Tensor> dense = parameters_;
  std::erase_if(dense, is_table);
  if (group_.size() == 1 || dense.empty()) return;
  const auto bucket_bytes = static_cast<int64_t>(std::ceil(options_.bucket_cap_mb * 1024 * 1024));
  engine_ = std::make_unique<Engine>(dense);
  engine_->reducer = while_trainable(dense, [&] {
    return make_reducer(dense, assign_buckets(dense, bucket_bytes), group_.backends_->data,
                        /*expect_sparse_gradients=*/std::vector<bool>(), bucket_bytes,
                        /*find_unused_parameters=*/false, options_.gradient_as_bucket_view,
                        /*param_names=*/std::unordered_map<size_t, std::string>(),
                        /*first_bucket_bytes_cap=*/bucket_bytes, /*skip_all_reduce_unused_params=*/false,
                        /*use_python_reducer=*/false);
  });
  engine_->logger = std::make_shared<c10d::Logger>(engine_->reducer);
  engine_->reducer->set_logger(engine_->logger);
}

void DataParallel::backward_and_average(const torch::Tensor& loss) {
  engine_ ? backward_and_reduce(loss) : accumulate_gradients(loss);
  for (const torch::Tensor& parameter : parameters_) {
    if (group_.size() > 1 && is_table(parameter)) average_touched_rows(parameter, group_);
  }
}

void DataParallel::backward_and_reduce(const torch::Tensor& loss) {
  const torch::Tensor root = while_trainable(engine_->parameters, [&] {
    return TouchAll::apply(loss.defined() ? loss : torch::zeros({}, group_.device()),
                           at::TensorList(engine_->parameters));
  });
  engine_->reducer->prepare_for_backward({root});
  group_.enter_collective();
  // The root's hook runs first, so its callback comes before the Reducer's, which waits for the other ranks.
  auto computed = Group::Clock::now();
  root.register_hook([&](const torch::Tensor&) {
    torch::autograd::Engine::get_default_engine().queue_callback([&] { computed = Group::Clock::now(); });
  });
  root.backward();
  group_.count_wait(computed);
  // The Reducer notes the order of arrival for a rebuild that never comes. That list would grow without end.
  engine_->reducer->reset_state();
}

void DataParallel::admit(const std::vector<torch::Tensor>& parameters) {
  if (parameters.empty()) return;
  for (const torch::Tensor& parameter : parameters) {
    if (!parameter.grad().defined()) parameter.mutable_grad() = torch::zeros_like(parameter);
    group_.sum(parameter.grad().div_(group_.size()));
    parameters_.push_back(parameter);
  }
  restart();
}

void accumulate_gradients(const torch::Tensor& loss) {
  if (loss.defined() && loss.requires_grad()) loss.backward();
}

}  // namespace trainer
