#include "trainer/launch/rendezvous.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <list>

#include "trainer/base/wording.h"
#include "trainer/launch/store.h"
#include "trainer/launch/wait_notice.h"

namespace trainer {
namespace {

constexpr const char* kGreeting = "trainer node, protocol 1";

class Deadline {
 public:
  explicit Deadline(double seconds)
      : end_(std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(seconds * 1000))) {}

  [[nodiscard]] bool has_passed() const { return std::chrono::steady_clock::now() > end_; }

 private:
  std::chrono::steady_clock::time_point end_;
};

double timeout_of(const Job& job) { return job.timeout.value_or(DistributedOptions().timeout); }

/// "Waiting for `whom`", and why this process expects others.
std::string waiting_for(const std::string& whom, const Placement& placement) {
  if (!placement.has_launcher) {
    return fmt::format("Waiting for {}, since `distributed.num_nodes` is {}.", whom, placement.nodes);
  }
  return fmt::format("Waiting for {}, because of {}. If no launcher started this process, unset those variables.", whom,
                     placement.launcher_variables);
}

/// Waits until the store accepts connections, with a notice: `TCPStore`'s client would block without a message.
void await_launcher_store(const Placement& placement, const Job& job, Reporter& reporter) {
  const std::string store = fmt::format("the launcher's store at {}:{}", placement.address, placement.port);
  WaitNotice notice(reporter, waiting_for(store, placement));
  std::string cause;
  for (const Deadline deadline(timeout_of(job)); !connect_to(placement.address, placement.port, cause); notice.tick()) {
    if (deadline.has_passed()) throw Error(Code::node_missing, fmt::format("{} did not answer: {}", store, cause));
    wait_for_input({}, 0.1);
  }
}

class NodeRendezvous {
 public:
  NodeRendezvous(const Placement& placement, const Job& job)
      : placement_(placement), job_(job), nodes_(static_cast<size_t>(placement.nodes)) {
    nodes_.front() = {host_name(), 0, static_cast<int>(placement.devices.size())};
  }

  std::vector<NodeInfo> run(Reporter& reporter) && {
    if (missing_nodes().empty()) return std::move(nodes_);
    const Listener listener(is_loopback(placement_.address), placement_.uses_launcher_store ? 0 : placement_.port);
    if (placement_.uses_launcher_store) {
      await_launcher_store(placement_, job_, reporter);
      publish_port(placement_, listener.port);
    }
    WaitNotice notice(reporter,
                      waiting_for(counted(placement_.nodes - 1, "more process", "more processes"), placement_));
    if (!placement_.has_launcher) {
      reporter.say(
          fmt::format("Waiting on port {} for {}.", listener.port, counted(placement_.nodes - 1, "more node")));
    }
    for (const Deadline deadline(timeout_of(job_)); !missing_nodes().empty();
         wait_for_input({listener.socket.get()}, 0.02)) {
      if (deadline.has_passed()) fail(diagnose_missing_nodes());
      if (placement_.has_launcher) notice.tick();
      while (auto connection = listener.accept()) {
        set_tcp_timeout(*connection, timeout_of(job_));
        pending_.emplace_back(std::move(*connection));
      }
      pending_.remove_if([this](Channel& peer) { return try_register(peer); });
    }
    for (size_t i = 1; i < nodes_.size(); ++i) nodes_[i].first_rank = nodes_[i - 1].first_rank + nodes_[i - 1].ranks;
    return std::move(nodes_);
  }

 private:
  [[nodiscard]] std::vector<std::string> missing_nodes() const {
    std::vector<std::string> numbers;
    for (size_t i = 1; i < nodes_.size(); ++i) {
      if (!nodes_[i].link) numbers.push_back(std::to_string(i));
    }
    return numbers;
  }

  /// Registers the node once its hello has arrived, and drops a connection from another program. Returns false while
  /// the connection is still pending.
  bool try_register(Channel& peer) {
    const std::optional<Message> hello = peer.receive();
    if (!hello) return peer.is_closed();
    const Json& about = hello->content;
    if (hello->topic != Topic::hello || !about.is_object() || about.value("greeting", Json()) != kGreeting) return true;
    const size_t number = about.at("node");
    const std::string host = about.at("host");
    if (about.at("nodes") != nodes_.size() || nodes_.at(number).link) {
      const Diagnostic conflict(
          Code::invalid_launch,
          about.at("nodes") == nodes_.size()
              ? fmt::format("`{}` and `{}` are both node {}", nodes_.at(number).host, host, number)
              : fmt::format("`{}` expects {} nodes, and node 0 expects {}", host, to_text(about.at("nodes")),
                            nodes_.size()));
      peer.send({Topic::end, {{"failure", std::vector{conflict}}}});
      fail(conflict);
    }
    nodes_[number] = {host, 0, about.at("ranks"), std::move(peer)};
    return true;
  }

  [[nodiscard]] Diagnostic diagnose_missing_nodes() const {
    const std::vector<std::string> numbers = missing_nodes();
    Diagnostic diagnostic = job_.timeout_place.diagnose(
        Code::node_missing, fmt::format("{} {} did not arrive within {} s", numbers.size() == 1 ? "node" : "nodes",
                                        join(numbers, ", "), timeout_of(job_)));
    const int each = nodes_.front().ranks;  // All nodes have the same `cuda_devices`.
    for (const std::string& number : numbers) {
      for (int i = 0; i < each; ++i) diagnostic.ranks.push_back((std::stoi(number) * each) + i);
    }
    return diagnostic
        .with_note(fmt::format("so {} {} cannot be reached", diagnostic.ranks.size() == 1 ? "rank" : "ranks",
                               fmt::join(diagnostic.ranks, ", ")))
        .with_note(
            fmt::format("node 0, `{}`, was waiting at {}:{}", nodes_.front().host, placement_.address, placement_.port))
        .with_help("start each node with its `--node-rank`, and check that it can reach that address");
  }

  [[noreturn]] void fail(const Diagnostic& diagnostic) const {
    for (const NodeInfo& node : nodes_) {
      if (node.link) node.link->send({Topic::end, {{"failure", std::vector{diagnostic}}}});
    }
    throw Error(diagnostic);
  }

  const Placement& placement_;
  const Job& job_;
  std::vector<NodeInfo> nodes_;
  std::list<Channel> pending_;
};

}  // namespace

std::string NodeInfo::name(size_t number) const {
  const std::string rank_range =
      ranks == 1 ? fmt::format("rank {}", first_rank) : fmt::format("ranks {}-{}", first_rank, first_rank + ranks - 1);
  return fmt::format("node {} ({}, {})", number, host, rank_range);
}

std::vector<NodeInfo> gather_nodes(const Placement& placement, const Job& job, Reporter& reporter) {
  return NodeRendezvous(placement, job).run(reporter);
}

Channel join_primary(const Placement& placement, const Job& job, Reporter& reporter) {
  if (placement.uses_launcher_store) await_launcher_store(placement, job, reporter);
  WaitNotice notice(reporter,
                    waiting_for(fmt::format("node 0 at {}:{}", placement.address, placement.port), placement));
  std::string cause = "it has not published its port in the launcher's store";
  for (const Deadline deadline(timeout_of(job)); !deadline.has_passed(); wait_for_input({}, 0.1)) {
    notice.tick();
    const std::optional<uint16_t> port = placement.uses_launcher_store ? published_port(placement) : placement.port;
    std::optional<Descriptor> connection = port ? connect_to(placement.address, *port, cause) : std::nullopt;
    if (!connection) continue;
    set_tcp_timeout(*connection, timeout_of(job));
    Channel link(std::move(*connection));
    link.send({Topic::hello,
               {{"greeting", kGreeting},
                {"node", placement.node},
                {"nodes", placement.nodes},
                {"ranks", placement.devices.size()},
                {"host", host_name()}}});
    return link;
  }
  throw Error(job.timeout_place
                  .diagnose(Code::node_missing, fmt::format("node 0 did not answer at {}:{} within {} s",
                                                            placement.address, placement.port, timeout_of(job)))
                  .with_note("the last attempt failed: " + cause));
}

}  // namespace trainer
