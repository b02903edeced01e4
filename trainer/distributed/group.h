#pragma once

#include <torch/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "registry/json.h"

namespace trainer {

/// A sign of life for the supervisor.
struct Heartbeat {
  std::string activity;
  /// How many collectives the rank has entered. In a stall, the others wait for the rank with the fewest.
  int64_t collectives = 0;
};

/// One rank's view of the job. All ranks must call the collectives in the same order. With one rank they cost nothing.
class Group {
 public:
  struct Backends;
  using Pulse = std::function<void(const Heartbeat&)>;

  /// A job of one process, which nobody supervises.
  explicit Group(torch::Device device) : device_(device) {}
  /// Meets the other ranks in the store at `port`.
  Group(int rank, int size, torch::Device device, uint16_t port, Pulse pulse);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_primary() const { return rank_ == 0; }
  [[nodiscard]] torch::Device device() const { return device_; }
  /// Whether item `index` of a list that all ranks share is this rank's to work on.
  [[nodiscard]] bool owns(size_t index) const {
    return index % static_cast<size_t>(size_) == static_cast<size_t>(rank_);
  }

  /// Tells the supervisor that the rank is alive and what it does, in words such as "the forward pass of step 3".
  void announce(std::string activity);

  /// Replaces `tensor` by the sum over all ranks.
  void sum(const torch::Tensor& tensor);
  /// Gives all ranks rank 0's values.
  void broadcast(const std::vector<torch::Tensor>& tensors);
  /// Each rank's `value`, by rank.
  [[nodiscard]] std::vector<Json> gather(const Json& value);

 private:
  friend class DataParallel;

  void enter_collective();

  int rank_ = 0;
  int size_ = 1;
  torch::Device device_;
  Pulse pulse_ = [](const Heartbeat&) {};
  Heartbeat heartbeat_;
  std::shared_ptr<Backends> backends_;
};

}  // namespace trainer
