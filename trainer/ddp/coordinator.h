#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "trainer/ddp/stalls.h"
#include "trainer/distributed/backends.h"

namespace trainer {

/// State shared by all wrapped models on one process group. Each reduction begins with a handshake on the CPU, so a
/// rank waits for a straggler here, where it can query the store for the reason, and not in the gradient all-reduce.
class Coordinator {
 public:
  /// A wrapped model.
  struct Member {
    std::string name;
    /// Whether the model is in the middle of a reduction that joined ranks are shadowing.
    std::function<bool()> is_reducing_unevenly;
    /// Takes part in a reduction without contributing gradients. `active` lists the ranks that have not joined.
    std::function<void(const std::vector<int>& active)> shadow_reduction;
  };

  /// How a rank waits in a handshake.
  struct Waiting {
    std::chrono::duration<double> timeout;  ///< After this, any wait is a warning.
    std::function<Span()> where;
    std::function<void(const Diagnostic&)> report;
  };

  /// `store` must not be shared. Unless `outlives_ranks` is set, its server runs in rank 0's process.
  Coordinator(std::shared_ptr<Group::Backends> backends, c10::intrusive_ptr<c10d::Store> store, bool outlives_ranks);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  [[nodiscard]] const std::shared_ptr<Group::Backends>& backends() const { return backends_; }

  /// A new member number, which is the same on all ranks if they wrap their models in the same order.
  [[nodiscard]] int next_member() { return ++last_member_; }
  void add(int number, Member member) { members_[number] = std::move(member); }
  void remove(int member) { members_.erase(member); }

  /// Waits until each rank begins a reduction for `member`, or has joined. Returns the ranks that have not joined.
  std::vector<int> begin_reduction(int member, const Waiting& waiting);
  void end_reduction();
  /// For a rank that has joined: shadows the other ranks' next reduction, for whichever model they reduce.
  void shadow_reduction(const Waiting& waiting);

  /// Called every few seconds by a background thread. If there has been no step since the last call, publishes the
  /// script's current line. `is_communicating` means that the script is inside a `torch.distributed` call.
  void publish_if_idle(const Span& where, bool is_communicating);
  /// Publishes that this rank is exiting.
  void leave(bool has_failed);

  /// Returns true on the first rank that asks with this key.
  [[nodiscard]] bool claim(const std::string& key);

 private:
  /// Returns the member number that each rank is reducing, or 0 for a rank that has joined.
  std::vector<int> handshake(int member, const Waiting& waiting);
  void wait_for(const c10::intrusive_ptr<c10d::Work>& work, const Waiting& waiting);
  [[nodiscard]] RankStatus own_status(const Span& where) const;
  void publish(const RankStatus& status);
  [[nodiscard]] Stall poll_statuses(const Waiting& waiting, double seconds);
  [[nodiscard]] std::string name_of_member(int member) const;

  std::shared_ptr<Group::Backends> backends_;
  c10::intrusive_ptr<c10d::Store> store_;
  int rank_;
  int size_;
  bool store_is_safe_;
  std::map<int, Member> members_;
  int last_member_ = 0;
  std::atomic<int64_t> handshakes_ = 0;
  std::atomic<uint64_t> collectives_before_ = 0;  ///< The process group's count after the last reduction.
  std::atomic<bool> is_waiting_ = false;
  int64_t handshakes_at_last_poll_ = -1;
  std::mutex publishing_;
  std::string published_;
  bool has_left_ = false;
};

}  // namespace trainer
