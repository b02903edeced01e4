#include "trainer/launch/supervisor.h"

#include <fmt/format.h>

#include "trainer/launch/follower.h"
#include "trainer/launch/local_ranks.h"
#include "trainer/launch/monitor.h"
#include "trainer/launch/poll_timer.h"
#include "trainer/launch/signals.h"
#include "trainer/launch/store.h"
#include "trainer/launch/wait_notice.h"

namespace trainer {
namespace {

/// The supervisor of node 0, which takes all decisions.
class Leader {
 public:
  Leader(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main)
      : placement_(placement),
        job_(job),
        reporter_(reporter),
        main_(main),
        nodes_(gather_nodes(placement, job, reporter)) {}

  void run() {
    try {
      job_.prepare(reporter_);
      await_nodes();
      const StopSignals signals;
      for (int64_t restarts = 0; !attempt(restarts); ++restarts) {
        send_to_nodes({Topic::restart});
        job_.before_restart(reporter_);
        await_nodes();
      }
      send_to_nodes({Topic::end, Json::object()});
      await_disconnects();
    } catch (const Error& error) {
      send_to_nodes({Topic::end, {{"failure", error.diagnostics()}}});
      throw;
    } catch (const Interrupted& interruption) {
      send_to_nodes({Topic::end, {{"signal", interruption.signal}}});
      throw;
    }
  }

 private:
  void send_to_nodes(const Message& message) const {
    for (const NodeInfo& node : nodes_) {
      if (node.link) node.link->send(message);
    }
  }

  /// Has no timeout, since reading data may take any time. TCP keepalive detects a machine that goes down meanwhile.
  void await_nodes() {
    for (size_t number = 1; number < nodes_.size(); ++number) {
      Channel& link = nodes_[number].link.value();
      WaitNotice notice(reporter_, fmt::format("Waiting for {} to read the data.", nodes_[number].name(number)));
      for (std::optional<Message> message; !message || message->topic != Topic::ready; message = link.receive()) {
        if (message && message->topic == Topic::failure && message->rank < 0) {
          std::vector<Diagnostic> failure = message->content;
          failure.front().with_note("this comes from " + nodes_[number].name(number));
          throw Error(failure);
        }
        if (link.is_closed()) {
          throw Error(Code::node_lost, fmt::format("{} is lost: {}", nodes_[number].name(number), link.cause()));
        }
        if (stop_requested()) throw Interrupted();
        notice.tick();
        if (!message) wait_for_input({link.descriptor()}, 0.1);
      }
    }
  }

  /// Closing a connection with unread messages resets it, and the `end` message might then never arrive.
  void await_disconnects() {
    constexpr double kMaxWaitSeconds = 2;
    double waited = 0;
    for (size_t number = 1; number < nodes_.size(); ++number) {
      Channel& link = nodes_[number].link.value();
      while (!link.is_closed() && waited < kMaxWaitSeconds) {
        if (!link.receive()) waited += poll_timer_.wait({link.descriptor()});
      }
    }
  }

  /// Returns whether the job is done. False asks for a restart.
  bool attempt(int64_t restarts) {
    const Json earlier_crash = std::exchange(crash_, Json());
    try {
      run_ranks();
      return true;
    } catch (Error& error) {
      Diagnostic& failure = error.diagnostics().front();
      const bool may_be_transient = failure.code == Code::rank_died || failure.code == Code::rank_stalled;
      if (!may_be_transient || restarts == job_.max_restarts || stop_signal_ != 0) throw;
      // A rank that was killed may survive the next attempt, but the same crash in the same place will recur.
      if (!crash_.is_null() && crash_ == earlier_crash) {
        failure.with_note("the previous attempt crashed in the same way, so the ranks are not restarted again");
        throw;
      }
      failure.severity = Severity::warning;
      reporter_.diagnose(
          failure.with_note(fmt::format("restarting the ranks (restart {} of {})", restarts + 1, job_.max_restarts)));
      return false;
    }
  }

  /// The address at which the other machines reach this one, or loopback.
  [[nodiscard]] std::string external_address() const {
    for (const NodeInfo& node : nodes_) {
      if (node.link && !is_loopback(own_address(node.link->descriptor()))) return own_address(node.link->descriptor());
    }
    return kLoopback;
  }

  void run_ranks() {
    const std::string address = external_address();
    const int size = nodes_.back().first_rank + nodes_.back().ranks;
    Listener listener(is_loopback(address), 0);
    for (const NodeInfo& node : nodes_) {
      if (node.link) {
        node.link->send(
            {Topic::start, {{"port", listener.port}, {"address", address}, {"rank", node.first_rank}, {"size", size}}});
      }
    }
    // The store must outlive the ranks, but start after the forks, because it runs a thread.
    c10::intrusive_ptr<c10d::Store> store;
    LocalRanks ranks(placement_, job_, {kLoopback, listener.port, address, 0, size}, main_);
    if (size > 1) store = host_store(std::move(listener));

    Monitor monitor(job_, nodes_, reporter_, shown_);
    while (!monitor.is_finished()) {
      listen(ranks, monitor);
      if (const auto failure = monitor.failure()) {
        crash_ = monitor.crash();
        throw Error(*failure);
      }
      if (const std::vector<int> suspects = monitor.stall_suspects(); !suspects.empty()) {
        throw Error(examine_stall(suspects, ranks, monitor));
      }
      if (take_save_request()) {
        reporter_.say("Saving a checkpoint after this step.");
        ranks.ask_to_save();
      }
      if (immediate_stop_requested()) throw Interrupted();
      if (stop_requested()) propagate_stop(Interrupted().signal, ranks, monitor);
    }
    if (const auto signal = monitor.interruption()) throw Interrupted(stop_signal_ != 0 ? stop_signal_ : *signal);
  }

  void listen(LocalRanks& ranks, Monitor& monitor) {
    std::vector<int> descriptors = ranks.descriptors();
    for (const NodeInfo& node : nodes_) {
      if (node.link) descriptors.push_back(node.link->descriptor());
    }
    monitor.advance(poll_timer_.wait(descriptors));
    for (const Message& message : ranks.collect()) monitor.handle(message);
    for (size_t number = 1; number < nodes_.size(); ++number) {
      Channel& link = nodes_[number].link.value();
      while (const std::optional<Message> message = link.receive()) {
        if (message->topic == Topic::ping) monitor.record_ping(number, message->content);
        if (message->topic == Topic::stop) propagate_stop(message->content, ranks, monitor);
        if (message->rank >= 0) monitor.handle(*message);
      }
      if (link.is_closed()) throw Error(monitor.diagnose_lost_node(number, link.cause()));
    }
    if (!poll_timer_.is_time_to_ping()) return;
    monitor.record_ping(0, ranks.stopped());
    send_to_nodes({Topic::ping});
  }

  void propagate_stop(int signal, const LocalRanks& ranks, const Monitor& monitor) {
    if (stop_signal_ != 0) return;
    stop_signal_ = signal;
    if (!monitor.has_stepped()) throw Interrupted(signal);  // There is nothing to save.
    reporter_.say(fmt::format("Finishing the step{}. A second signal stops at once.",
                              job_.saves_on_stop ? ", and saving a checkpoint" : ""));
    ranks.ask_to_stop();
    send_to_nodes({Topic::stop});
  }

  [[nodiscard]] Diagnostic examine_stall(const std::vector<int>& suspects, const LocalRanks& ranks, Monitor& monitor) {
    constexpr double kSecondsForStacks = 4;
    send_to_nodes({Topic::trace, suspects});
    for (const Message& stack : ranks.stacks_of(suspects)) monitor.handle(stack);
    // The request continues a suspended rank, whose new heartbeats would hide the stall. So only stacks are handled.
    double waited = 0;
    while (waited < kSecondsForStacks && !monitor.has_stacks(suspects)) {
      waited += poll_timer_.wait({});
      for (size_t number = 1; number < nodes_.size(); ++number) {
        while (const auto message = nodes_[number].link.value().receive()) {
          if (message->topic == Topic::stack) monitor.handle(*message);
        }
      }
    }
    return monitor.diagnose_stall(suspects);
  }

  const Placement& placement_;
  const Job& job_;
  Reporter& reporter_;
  const RankMain& main_;
  std::vector<NodeInfo> nodes_;
  PollTimer poll_timer_;
  std::set<std::string> shown_;
  Json crash_;  ///< `Monitor::crash` of the latest attempt.
  int stop_signal_ = 0;
};

}  // namespace

void supervise(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main) {
  if (!placement.remark.empty()) reporter.say(placement.remark);
  if (placement.node > 0) {
    follow_primary(placement, job, reporter, main);
  } else {
    Leader(placement, job, reporter, main).run();
  }
}

}  // namespace trainer
