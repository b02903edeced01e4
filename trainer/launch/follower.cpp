#include "trainer/launch/follower.h"

#include <fmt/format.h>

#include "trainer/launch/local_ranks.h"
#include "trainer/launch/poll_timer.h"
#include "trainer/launch/rendezvous.h"
#include "trainer/launch/signals.h"

namespace trainer {
namespace {

/// Discards all messages, because node 0 reads the same data and reports the same.
struct SilentReporter final : Reporter {
  void say(const std::string& /*line*/) override {}
  void diagnose(const Diagnostic& /*diagnostic*/) override {}
  void progress(const Progress& /*progress*/) override {}
};

class Follower {
 public:
  Follower(const Placement& placement, const Job& job, const RankMain& main, Reporter& reporter)
      : placement_(placement), job_(job), main_(main), link_(join_primary(placement, job, reporter)) {}

  void run(Reporter& reporter) {
    if (!placement_.has_launcher) {
      reporter.say(fmt::format("Node {} has joined. Node 0 shows the progress.", placement_.node));
    }
    try {
      job_.prepare(silent_reporter_);
      link_.send({Topic::ready});
    } catch (const Error& error) {
      link_.send({Topic::failure, error.diagnostics()});
    }
    const StopSignals signals;
    while (!done_) poll_once();
  }

 private:
  void poll_once() {
    std::vector<int> descriptors = ranks_ ? ranks_->descriptors() : std::vector<int>();
    descriptors.push_back(link_.descriptor());
    idle_seconds_ += poll_timer_.wait(descriptors);
    while (const std::optional<Message> command = link_.receive()) handle(*command);
    if (done_) return;
    if (link_.is_closed()) throw_primary_lost(link_.cause());
    if (immediate_stop_requested() || (stop_requested() && !ranks_)) throw Interrupted();
    if (!ranks_) return;

    if (job_.timeout && idle_seconds_ > *job_.timeout + kGraceSeconds) {
      throw_primary_lost(fmt::format("it has sent nothing for {:.0f} s", idle_seconds_));
    }
    if (take_save_request()) ranks_->ask_to_save();
    if (stop_requested() && !std::exchange(asked_to_stop_, true)) link_.send({Topic::stop, Interrupted().signal});
    for (const Message& message : ranks_->collect()) link_.send(message);
    if (poll_timer_.is_time_to_ping()) link_.send({Topic::ping, ranks_->stopped()});
  }

  void handle(const Message& command) {
    idle_seconds_ = 0;
    if (command.topic == Topic::start) start(command.content);
    if (command.topic == Topic::stop && ranks_) ranks_->ask_to_stop();
    if (command.topic == Topic::trace && ranks_) {
      for (const Message& stack : ranks_->stacks_of(command.content)) link_.send(stack);
    }
    if (command.topic == Topic::restart) {
      ranks_.reset();
      link_.send({Topic::ready});
    }
    if (command.topic == Topic::end) end(command.content);
  }

  void start(const Json& command) {
    // A node on the machine of node 0 may have connected over loopback, which other machines cannot reach.
    const std::string own = own_address(link_.descriptor());
    const Rendezvous rendezvous{peer_address(link_.descriptor()), command.at("port"),
                                is_loopback(own) ? command.at("address").get<std::string>() : own, command.at("rank"),
                                command.at("size")};
    ranks_.emplace(placement_, job_, rendezvous, main_);
  }

  void end(const Json& outcome) {
    ranks_.reset();
    done_ = true;
    if (outcome.contains("signal")) throw Interrupted(outcome.at("signal"));
    if (!outcome.contains("failure")) return;
    const std::vector<Diagnostic> failure = outcome.at("failure");
    if (!placement_.has_launcher) throw Error(failure);
    wait_for_input({}, 1);  // Lets node 0 print first: the launcher kills all processes once one has failed.
    throw ReportedElsewhere(Error(failure).exit_status());
  }

  [[noreturn]] void throw_primary_lost(const std::string& cause) const {
    throw Error(Diagnostic(Code::node_lost, fmt::format("node 0 ({}) is lost: {}", placement_.address, cause))
                    .with_note(fmt::format("node {} has stopped its ranks", placement_.node)));
  }

  /// Extra seconds before node 0 counts as lost: it sends nothing while it symbolizes a backtrace.
  static constexpr double kGraceSeconds = 5;

  const Placement& placement_;
  const Job& job_;
  const RankMain& main_;
  SilentReporter silent_reporter_;
  Channel link_;
  std::optional<LocalRanks> ranks_;
  PollTimer poll_timer_;
  double idle_seconds_ = 0;
  bool asked_to_stop_ = false;
  bool done_ = false;
};

}  // namespace

void follow_primary(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main) {
  Follower(placement, job, main, reporter).run(reporter);
}

}  // namespace trainer
