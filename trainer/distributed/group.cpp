#include "trainer/distributed/group.h"

#include <torch/csrc/distributed/c10d/comm.hpp>

#include "trainer/base/json_codec.h"
#include "trainer/distributed/backends.h"
#include "trainer/distributed/tensor_views.h"

namespace trainer {

Group::Group(std::shared_ptr<Backends> backends, torch::Device device)
    : rank_(backends->data->getRank()),
      size_(backends->data->getSize()),
      device_(device),
      backends_(std::move(backends)) {}

void Group::announce(std::string activity) {
  heartbeat_.activity = std::move(activity);
  heartbeat_.in_step = false;
  pulse_(heartbeat_);
}

void Group::announce_in_step(const std::string& activity) {
  heartbeat_.activity = activity + " of step " + std::to_string(heartbeat_.step);
  heartbeat_.in_step = true;
  pulse_(heartbeat_);
}

void Group::enter_collective() {
  ++heartbeat_.collectives;
  pulse_(heartbeat_);
}

void Group::end_wait() {
  const Clock::time_point start = std::exchange(waiting_since_, std::nullopt).value_or(Clock::now());
  waiting_seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
}

void Group::sum(const torch::Tensor& tensor) { all_reduce(tensor, /*takes_maximum=*/false); }
void Group::maximum(const torch::Tensor& tensor) { all_reduce(tensor, /*takes_maximum=*/true); }

void Group::all_reduce(const torch::Tensor& tensor, bool takes_maximum) {
  if (size_ == 1) return;
  enter_collective();
  std::vector<torch::Tensor> tensors = {as_real(tensor)};
  c10d::AllreduceOptions options;
  options.reduceOp = takes_maximum ? c10d::ReduceOp::MAX : c10d::ReduceOp::SUM;
  begin_wait();
  (tensor.is_cpu() ? backends_->control : backends_->data)->allreduce(tensors, options)->wait();
  end_wait();
}

void Group::broadcast(const std::vector<torch::Tensor>& tensors) { broadcast_from(0, tensors); }

void Group::broadcast_from(int source, const std::vector<torch::Tensor>& tensors) {
  constexpr size_t kBytesAtOnce = size_t{8} << 20U;
  if (size_ == 1 || tensors.empty()) return;
  enter_collective();
  // As bytes, since Gloo and NCCL each support only some dtypes.
  std::vector<torch::Tensor> bytes;
  for (const torch::Tensor& tensor : tensors) bytes.push_back(bytes_of(tensor));
  begin_wait();
  c10d::broadcast_coalesced(backends_->data, bytes, kBytesAtOnce, source);
  end_wait();
  for (size_t i = 0; const torch::Tensor& tensor : tensors) {
    const torch::Tensor& received = bytes[i++];
    if (!received.is_alias_of(tensor)) copy_values(tensor, received.view(tensor.scalar_type()).view(tensor.sizes()));
  }
}

// Each rank fills its own row of a table of zeros, so the sum holds them all.
std::vector<Json> Group::gather(const Json& value) {
  const std::vector<uint8_t> own = to_cbor(value);
  const torch::Tensor sizes = torch::zeros({size_}, torch::kInt64);
  sizes[rank_] = std::ssize(own);
  sum(sizes);
  const torch::Tensor table = torch::zeros({size_, sizes.max().item<int64_t>()}, torch::kUInt8);
  std::ranges::copy(own, table[rank_].data_ptr<uint8_t>());
  sum(table);

  std::vector<Json> values;
  for (int rank = 0; rank < size_; ++rank) {
    const auto* bytes = table[rank].const_data_ptr<uint8_t>();
    values.push_back(from_cbor({bytes, bytes + sizes[rank].item<int64_t>()}));
  }
  return values;
}

}  // namespace trainer
