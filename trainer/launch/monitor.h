#pragma once

#include <set>

#include "trainer/launch/rendezvous.h"

namespace trainer {

/// Tracks all ranks on node 0 during one attempt, and diagnoses failures and stalls. Its clock only moves with
/// `advance`, so that suspending the entire job does not count as a stall.
class Monitor {
 public:
  /// `shown` has the diagnostics that were already reported, which are not repeated.
  Monitor(const Job& job, const std::vector<NodeInfo>& nodes, Reporter& reporter, std::set<std::string>& shown);

  /// Handles a message from a rank, or about one.
  void handle(const Message& message);
  /// Records a node's ping, which lists its suspended ranks.
  void record_ping(size_t node, const std::vector<int>& stopped);
  void advance(double seconds) { now_ += seconds; }

  [[nodiscard]] bool has_stepped() const;
  /// Whether all ranks have succeeded, or stopped on request.
  [[nodiscard]] bool is_finished() const;
  /// The signal that stopped the ranks, if any.
  [[nodiscard]] std::optional<int> interruption() const { return interruption_; }

  /// The root cause of the job's failure, after a short delay in which the other ranks can report theirs.
  [[nodiscard]] std::optional<std::vector<Diagnostic>> failure() const;
  /// Identifies a crash by its rank, wait status, step and activity. Null if no rank died, or SIGKILL ended it.
  [[nodiscard]] Json crash() const;

  /// The ranks that the others may be waiting for, once the timeout has passed. Their stacks should be fetched.
  [[nodiscard]] std::vector<int> stall_suspects() const;
  [[nodiscard]] bool has_stacks(const std::vector<int>& ranks) const;
  [[nodiscard]] Diagnostic diagnose_stall(std::vector<int> suspects) const;

  [[nodiscard]] Diagnostic diagnose_lost_node(size_t node, const std::string& cause) const;

 private:
  struct Rank {
    size_t node;
    Heartbeat heartbeat = {"start-up"};
    double last_seen = 0;
    bool finished = false;
    bool stopped = false;
    bool lost_a_peer = false;
    std::optional<std::vector<std::string>> stack = std::nullopt;
  };

  void record_failure(std::vector<Diagnostic> failure, int rank);
  [[nodiscard]] Diagnostic diagnose_death(const Message& death) const;
  [[nodiscard]] std::string table() const;
  [[nodiscard]] bool all_ranks_timed_out() const;

  const Job& job_;
  const std::vector<NodeInfo>& nodes_;
  Reporter& reporter_;
  std::set<std::string>& shown_;
  std::vector<Rank> ranks_;
  std::vector<double> node_last_seen_;
  double now_ = 0;
  std::optional<int> interruption_;
  std::vector<Diagnostic> failure_;
  bool failure_may_be_secondary_ = false;
  std::optional<Message> death_;
  double decision_time_ = INFINITY;
};

}  // namespace trainer
