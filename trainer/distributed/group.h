#pragma once

#include <torch/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/base/json.h"

namespace trainer {

/// What a rank is doing, for the supervisor.
struct Heartbeat {
  std::string activity;
  /// How many collectives the rank has entered. In a stall, the others wait for the rank with the fewest.
  int64_t collectives = 0;
  int64_t step = 0;
  bool in_step = false;  ///< Whether `activity` is a part of `step`, and includes its number.
};

/// The store through which the ranks connect, and this rank's place among them.
struct Rendezvous {
  std::string store_host;
  uint16_t store_port = 0;
  std::string own_address;  ///< The address at which the other ranks reach this one.
  int rank = 0;
  int size = 1;
  bool gloo_only = false;  ///< Gloo then reduces GPU tensors too, in place of NCCL.
};

/// One rank's view of the job. All ranks must call the collectives in the same order. With one rank they cost nothing.
class TRAINER_API Group {
 public:
  struct Backends;
  using Pulse = std::function<void(const Heartbeat&)>;
  using Sink = std::function<void(const Json&)>;

  /// A job of one process.
  explicit Group(torch::Device device) : device_(device) {}
  /// Creates the process groups, and returns when all ranks have connected.
  Group(const Rendezvous& rendezvous, torch::Device device, Pulse pulse, Sink results);
  /// Uses process groups that the caller has created.
  Group(std::shared_ptr<Backends> backends, torch::Device device);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_primary() const { return rank_ == 0; }
  [[nodiscard]] torch::Device device() const { return device_; }
  /// Whether item `index` of a list that all ranks share is this rank's to work on.
  [[nodiscard]] bool owns(size_t index) const {
    return index % static_cast<size_t>(size_) == static_cast<size_t>(rank_);
  }

  /// Sends a heartbeat that says what the rank does, in words such as "the validation".
  void announce(std::string activity);
  /// The same for a part of the current step, such as "the forward pass".
  void announce_in_step(const std::string& activity);
  /// The next announcements belong to this step.
  void begin_step(int64_t step) { heartbeat_.step = step; }
  /// Sends a result to the process that the user started.
  void deliver(const Json& result) const { results_(result); }

  /// How long this rank has waited in collectives.
  [[nodiscard]] double waiting_seconds() const { return waiting_seconds_; }
  /// After an exception: whether it came from a collective, as when another rank has died.
  [[nodiscard]] bool is_in_collective() const { return waiting_since_.has_value(); }

  /// Replaces `tensor` by the sum over all ranks.
  void sum(const torch::Tensor& tensor);
  /// The same with each element's maximum.
  void maximum(const torch::Tensor& tensor);
  /// Gives all ranks rank 0's values.
  void broadcast(const std::vector<torch::Tensor>& tensors);
  /// Gives all ranks the values of rank `source`.
  void broadcast_from(int source, const std::vector<torch::Tensor>& tensors);
  /// Each rank's `value`, by rank.
  [[nodiscard]] std::vector<Json> gather(const Json& value);

 private:
  friend class GradientReducer;

  using Clock = std::chrono::steady_clock;

  void all_reduce(const torch::Tensor& tensor, bool takes_maximum);
  void enter_collective();
  void begin_wait() { waiting_since_ = Clock::now(); }
  void end_wait();

  int rank_ = 0;
  int size_ = 1;
  torch::Device device_;
  Pulse pulse_ = [](const Heartbeat&) {};
  Sink results_ = [](const Json&) {};
  Heartbeat heartbeat_;
  double waiting_seconds_ = 0;
  std::optional<Clock::time_point> waiting_since_;
  std::shared_ptr<Backends> backends_;
};

}  // namespace trainer
