#pragma once

#include <csignal>
#include <list>

#include "trainer/launch/channel.h"
#include "trainer/launch/shared_backtrace.h"
#include "trainer/launch/supervisor.h"

namespace trainer {

/// The processes of one node's ranks. They are killed when this object is destroyed or this process exits.
class LocalRanks {
 public:
  /// Forks the ranks. `rendezvous.rank` is the number of the first one.
  LocalRanks(const Placement& placement, const Job& job, const Rendezvous& rendezvous, const RankMain& main);
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;
  ~LocalRanks();

  [[nodiscard]] std::vector<int> descriptors() const;
  /// The ranks' pending messages, and a `death` for each rank that has exited. It does not block.
  [[nodiscard]] std::vector<Message> collect();

  void ask_to_stop() const { signal_all(SIGTERM); }
  void ask_to_save() const { signal_all(SIGUSR1); }
  /// The ranks that a signal such as SIGSTOP has suspended.
  [[nodiscard]] std::vector<int> stopped() const;
  /// A `stack` message for each of `ranks` on this node. It has no frames if the rank does not answer within a second.
  [[nodiscard]] std::vector<Message> stacks_of(const std::vector<int>& ranks) const;

 private:
  struct Process {
    int rank;
    pid_t pid = 0;
    Channel channel;
    SharedBacktrace stack;
    size_t log_start;

    Process(int rank, Channel channel, size_t log_start)
        : rank(rank), channel(std::move(channel)), log_start(log_start) {}
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { end(); }

    /// Kills and reaps the process, and returns its wait status. One that was already exiting keeps its own status.
    int end();
  };

  void signal_all(int signal) const;
  [[nodiscard]] Message exit_report(Process& process, int status) const;

  const Job& job_;
  int64_t initial_oom_kills_;
  std::list<Process> processes_;
};

}  // namespace trainer
