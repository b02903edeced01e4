#pragma once

#include <set>

#include "trainer/launch/rendezvous.h"

namespace trainer {

/// What node 0 knows of all ranks in one attempt, and what it concludes. Its time is only that spent listening,
/// so a job that was suspended as a whole has not stalled.
class Monitor {
 public:
  /// `shown` has the diagnostics that the user has seen.
  Monitor(const Job& job, const std::vector<NodeInfo>& nodes, Reporter& reporter, std::set<std::string>& shown);

  /// Takes a message from a rank, or about one.
  void handle(const Message& message);
  /// Takes a heartbeat from a node, with its ranks that are stopped.
  void hear_node(size_t node, const std::vector<int>& stopped);
  void advance(double seconds) { now_ += seconds; }

  [[nodiscard]] bool has_stepped() const;
  /// Whether all ranks have ended well, or on request.
  [[nodiscard]] bool is_finished() const;
  /// The signal that stopped them, if that is how they ended.
  [[nodiscard]] std::optional<int> interruption() const { return interruption_; }

  /// The job's first failure, once what follows from it has had time to show.
  [[nodiscard]] std::optional<std::vector<Diagnostic>> failure() const;
  /// If a rank has crashed, and was not killed from outside: which, how and where. Otherwise null.
  [[nodiscard]] Json crash() const;

  /// The ranks that the others may be waiting for, once the timeout has passed. Their stacks should be fetched.
  [[nodiscard]] std::vector<int> stall_suspects() const;
  [[nodiscard]] bool has_stacks(const std::vector<int>& ranks) const;
  [[nodiscard]] Diagnostic diagnose_stall(std::vector<int> suspects) const;

  [[nodiscard]] Diagnostic diagnose_loss(size_t node, const std::string& cause) const;

 private:
  struct Rank {
    size_t node;
    Heartbeat heartbeat = {"its start"};
    double heard = 0;
    bool finished = false;
    bool stopped = false;
    bool lost_a_peer = false;
    std::optional<std::vector<std::string>> stack = std::nullopt;
  };

  void take_failure(std::vector<Diagnostic> failure, int rank);
  [[nodiscard]] Diagnostic diagnose_death(const Message& death) const;
  [[nodiscard]] std::string table() const;
  [[nodiscard]] bool has_been_quiet() const;

  const Job& job_;
  const std::vector<NodeInfo>& nodes_;
  Reporter& reporter_;
  std::set<std::string>& shown_;
  std::vector<Rank> ranks_;
  std::vector<double> nodes_heard_;
  double now_ = 0;
  std::optional<int> interruption_;
  std::vector<Diagnostic> failure_;
  bool failure_may_be_a_consequence_ = false;
  std::optional<Message> death_;
  double decision_time_ = INFINITY;
};

}  // namespace trainer
