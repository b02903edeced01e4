#pragma once

#include <csignal>
#include <list>

#include "trainer/launch/channel.h"
#include "trainer/launch/shared_backtrace.h"
#include "trainer/launch/supervisor.h"

namespace trainer {

/// The processes of one node's ranks. They end with this object, or with this process.
class LocalRanks {
 public:
  /// Forks them. `rendezvous` is that of the first.
  LocalRanks(const Placement& placement, const Job& job, const Rendezvous& rendezvous, const RankMain& main);
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;
  ~LocalRanks();

  [[nodiscard]] std::vector<int> descriptors() const;
  /// What they have sent, and a `death` for each that has ended. It never waits.
  [[nodiscard]] std::vector<Message> collect();

  void ask_to_stop() const { signal_all(SIGTERM); }
  void ask_to_save() const { signal_all(SIGUSR1); }
  /// Those that a signal has suspended.
  [[nodiscard]] std::vector<int> stopped() const;
  /// A `stack` for each of `ranks` that is here, empty where it cannot be had.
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

    /// The wait status. A process that was already dying keeps its own.
    int end();
  };

  void signal_all(int signal) const;
  [[nodiscard]] Message exit_report(Process& process, int status) const;

  const Job& job_;
  int64_t earlier_memory_kills_;
  std::list<Process> processes_;
};

}  // namespace trainer
