#pragma once

#include <torch/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// A sign of life for the supervisor.
struct Heartbeat {
  std::string activity;
  /// How many collectives the rank has entered. In a stall, the others wait for the rank with the fewest.
  int64_t collectives = 0;
  int64_t step = 0;
};

/// Where a rank meets the others, and who it is there.
struct Rendezvous {
  std::string store_host;
  uint16_t store_port = 0;
  std::string own_address;  ///< At which the others can reach it.
  int rank = 0;
  int size = 1;
};

/// One rank's view of the job. All ranks must call the collectives in the same order. With one rank they cost nothing.
class Group {
 public:
  struct Backends;
  using Pulse = std::function<void(const Heartbeat&)>;
  using Sink = std::function<void(const Json&)>;

  /// A job of one process, which nobody supervises.
  explicit Group(torch::Device device) : device_(device) {}
  /// Returns when all ranks have met.
  Group(const Rendezvous& rendezvous, torch::Device device, Pulse pulse, Sink results);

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
  /// The next announcements belong to this step.
  void begin_step(int64_t step) { heartbeat_.step = step; }
  /// Gives a result to the process that the user started.
  void deliver(const Json& result) const { results_(result); }

  /// How long this rank has been held up in collectives.
  [[nodiscard]] double waiting_seconds() const { return waiting_seconds_; }

  /// Replaces `tensor` by the sum over all ranks.
  void sum(const torch::Tensor& tensor);
  /// Gives all ranks rank 0's values.
  void broadcast(const std::vector<torch::Tensor>& tensors);
  /// Each rank's `value`, by rank.
  [[nodiscard]] std::vector<Json> gather(const Json& value);

 private:
  friend class DataParallel;

  using Clock = std::chrono::steady_clock;

  void enter_collective();
  void count_wait(Clock::time_point start);

  int rank_ = 0;
  int size_ = 1;
  torch::Device device_;
  Pulse pulse_ = [](const Heartbeat&) {};
  Sink results_ = [](const Json&) {};
  Heartbeat heartbeat_;
  double waiting_seconds_ = 0;
  std::shared_ptr<Backends> backends_;
};

}  // namespace trainer
