#include "trainer/distributed/gradient_reducer.h"

#include <torch/csrc/autograd/engine.h>
#include <torch/utils.h>
#include <torch/csrc/distributed/c10d/logger.hpp>
#include <torch/csrc/distributed/c10d/reducer.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "trainer/distributed/backends.h"
#include "trainer/distributed/compression.h"
#include "trainer/distributed/embedding_rows.h"
#include "trainer/distributed/requires_grad.h"

namespace trainer {
namespace {

/// The constructor gained a twelfth and a thirteenth argument after libtorch 2.10.
template <class... Arguments>
std::shared_ptr<c10d::Reducer> make_reducer([[maybe_unused]] bool batched_grad_copy, const Arguments&... arguments) {
  using Caps = std::vector<int64_t>;
  if constexpr (std::is_constructible_v<c10d::Reducer, Arguments..., Caps, bool>) {
    return std::make_shared<c10d::Reducer>(arguments..., Caps(), batched_grad_copy);
  } else if constexpr (std::is_constructible_v<c10d::Reducer, Arguments..., Caps>) {
    return std::make_shared<c10d::Reducer>(arguments..., Caps());
  } else {
    return std::make_shared<c10d::Reducer>(arguments...);
  }
}

int64_t bytes_in(double megabytes) { return static_cast<int64_t>(std::ceil(megabytes * 1024 * 1024)); }

/// Last parameters first, as their gradients arrive. The buckets are never rebuilt from observed order: the order
/// of summation must depend on the parameters alone.
std::vector<std::vector<size_t>> assign_buckets(std::vector<torch::Tensor> parameters, const ReducerOptions& options) {
  if (options.bucket_cap_mb_list.empty()) {
    const auto cap = static_cast<size_t>(bytes_in(options.bucket_cap_mb));
    auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(parameters, {cap}));
    std::ranges::reverse(buckets);
    return buckets;
  }
  std::vector<size_t> caps;
  for (const double cap : options.bucket_cap_mb_list) caps.push_back(static_cast<size_t>(bytes_in(cap)));
  std::ranges::reverse(parameters);
  auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(parameters, caps));
  for (std::vector<size_t>& bucket : buckets) {
    for (size_t& index : bucket) index = parameters.size() - 1 - index;
  }
  return buckets;
}

}  // namespace

struct GradientReducer::Buckets {
  std::unordered_map<const c10::TensorImpl*, size_t> indices;         ///< Of the parameters in the buckets.
  std::vector<std::pair<torch::Tensor, torch::TensorOptions>> types;  ///< As they were when the buckets were made.
  std::vector<size_t> held_back;  ///< Ready, but waiting until this reducer is first in the queue.
  std::vector<char> ready;
  size_t passed_on = 0;
  std::shared_ptr<c10d::Reducer> reducer;
  std::shared_ptr<c10d::Logger> logger;  ///< The Reducer crashes without one.

  /// Whether the model has been moved or cast since the buckets were built.
  [[nodiscard]] bool are_stale() const {
    return std::ranges::any_of(types, [](const auto& entry) {
      return entry.first.dtype() != entry.second.dtype() || entry.first.device() != entry.second.device();
    });
  }
};

GradientReducer::GradientReducer(Group& group, std::vector<torch::Tensor> parameters, ReducerOptions options,
                                 Predicate is_sparse)
    : group_(group),
      parameters_(std::move(parameters)),
      options_(std::move(options)),
      is_sparse_(std::move(is_sparse)) {
  build_buckets();
}

GradientReducer::~GradientReducer() { leave_queue(); }

/// Parameters outside the buckets are reduced one by one, after the backward pass.
bool GradientReducer::goes_into_bucket(const torch::Tensor& parameter) const {
  if (is_sparse_(parameter)) return false;
  return options_.make_hook || (!is_embedding_table(parameter) && !parameter.is_complex());
}

void GradientReducer::build_buckets() {
  buckets_.reset();
  std::vector<torch::Tensor> dense = parameters_;
  std::erase_if(dense, [this](const torch::Tensor& parameter) { return !goes_into_bucket(parameter); });
  if ((group_.size() == 1 && !options_.make_hook) || dense.empty()) return;
  buckets_ = std::make_unique<Buckets>();
  for (size_t i = 0; i < dense.size(); ++i) {
    buckets_->indices[dense[i].unsafeGetTensorImpl()] = i;
    buckets_->types.emplace_back(dense[i], dense[i].options());
  }

  const int64_t bucket_bytes = bytes_in(options_.bucket_cap_mb);
  const RequiresGradGuard trainable(dense);
  buckets_->reducer =
      make_reducer(options_.batched_grad_copy, dense, assign_buckets(dense, options_), group_.backends_->data,
                   /*expect_sparse_gradients=*/std::vector<bool>(), bucket_bytes,
                   /*find_unused_parameters=*/false, options_.gradient_as_bucket_view,
                   /*param_names=*/std::unordered_map<size_t, std::string>(),
                   /*first_bucket_bytes_cap=*/bucket_bytes, /*skip_all_reduce_unused_params=*/false,
                   /*use_python_reducer=*/false);
  buckets_->reducer->remove_autograd_hooks();
  if (options_.make_hook) {
    buckets_->reducer->register_comm_hook(options_.make_hook());
  } else if (const auto type = options_.compression) {
    buckets_->reducer->register_comm_hook(make_compression_hook(*type, group_, group_.backends_->data));
  }
  buckets_->logger = std::make_shared<c10d::Logger>(buckets_->reducer);
  buckets_->reducer->set_logger(buckets_->logger);
}

void GradientReducer::begin() {
  if (buckets_ && buckets_->are_stale()) build_buckets();
  if (!buckets_) return;
  buckets_->ready.assign(buckets_->indices.size(), 0);
  buckets_->held_back.clear();
  buckets_->passed_on = 0;
  buckets_->reducer->prepare_for_backward({});
  group_.enter_collective();
  const std::scoped_lock lock(*group_.backends_->launch_mutex);
  if (!is_queued_.exchange(true)) group_.backends_->launch_queue.push_back(this);
}

void GradientReducer::mark_ready(const torch::Tensor& parameter) {
  if (!buckets_) return;
  const auto found = buckets_->indices.find(parameter.unsafeGetTensorImpl());
  if (found != buckets_->indices.end()) mark_index_ready(found->second);
}

void GradientReducer::mark_index_ready(size_t index) {
  const std::scoped_lock lock(*group_.backends_->launch_mutex);
  buckets_->ready[index] = 1;
  buckets_->held_back.push_back(index);
  const auto& queue = group_.backends_->launch_queue;
  while (!queue.empty() && !queue.front()->buckets_->held_back.empty()) queue.front()->pass_on_ready();
}

void GradientReducer::pass_on_ready() {
  try {
    for (const size_t index : std::exchange(buckets_->held_back, {})) {
      buckets_->reducer->autograd_hook(index);
      ++buckets_->passed_on;
    }
  } catch (const c10::DistError&) {
    group_.begin_wait();  // NCCL can fail as a collective is launched.
    throw;
  }
  if (buckets_->passed_on == buckets_->ready.size()) leave_queue();
}

void GradientReducer::leave_queue() {
  if (!is_queued_.exchange(false)) return;
  const std::scoped_lock lock(*group_.backends_->launch_mutex);
  std::erase(group_.backends_->launch_queue, this);
}

void GradientReducer::finish(std::function<void()> then) {
  if (buckets_) {
    for (size_t i = buckets_->ready.size(); i-- > 0;) {
      if (buckets_->ready[i] == 0) mark_index_ready(i);
    }
    pass_on_ready();  // An inner pass may end before the reducer ahead of this one does.
    group_.begin_wait();
  }
  // With its last bucket the Reducer has queued a callback that waits for the other ranks. This one comes after it.
  torch::autograd::Engine::get_default_engine().queue_callback([this, then = std::move(then)] {
    const torch::NoGradGuard no_grad;
    if (buckets_) {
      group_.end_wait();
      // The Reducer records the gradients' order for a bucket rebuild that we never request, so that list would leak.
      buckets_->reducer->reset_state();
    }
    for (const torch::Tensor& parameter : parameters_) {
      if (group_.size() == 1 || (buckets_ && buckets_->indices.contains(parameter.unsafeGetTensorImpl()))) continue;
      const bool by_rows = is_embedding_table(parameter) && !is_sparse_(parameter);
      by_rows ? average_touched_rows(parameter, group_) : average(parameter);
    }
    then();
  });
}

void GradientReducer::average(const torch::Tensor& parameter) const {
  if (is_sparse_(parameter)) {
    average_sparse_rows(parameter, group_);
    return;
  }
  if (!parameter.grad().defined()) parameter.mutable_grad() = torch::zeros_like(parameter);
  group_.sum(parameter.grad().div_(group_.size()));
}

void GradientReducer::add(const std::vector<torch::Tensor>& parameters) {
  for (const torch::Tensor& parameter : parameters) {
    average(parameter);
    parameters_.push_back(parameter);
  }
  build_buckets();
}

}  // namespace trainer
