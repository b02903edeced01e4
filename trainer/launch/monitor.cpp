#include "trainer/launch/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/launch/communication.h"

namespace trainer {
namespace {

std::string titled_block(const std::string& heading, std::vector<std::string> lines) {
  constexpr size_t kMaxLines = 16;
  // These frames only forward a call.
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("std::_Function_handler") || line.starts_with("c10::impl::");
  });
  lines.resize(std::min(lines.size(), kMaxLines));
  return heading + "\n" + join(lines, "\n");
}

}  // namespace

Monitor::Monitor(const Job& job, const std::vector<NodeInfo>& nodes, Reporter& reporter, std::set<std::string>& shown)
    : job_(job), nodes_(nodes), reporter_(reporter), shown_(shown), node_last_seen_(nodes.size()) {
  for (size_t node = 0; node < nodes.size(); ++node) {
    ranks_.insert(ranks_.end(), static_cast<size_t>(nodes[node].ranks), {node});
  }
}

void Monitor::handle(const Message& message) {
  constexpr double kSecondsForOtherFailures = 0.5;
  Rank& rank = ranks_.at(static_cast<size_t>(message.rank));
  const Json& content = message.content;
  if (message.topic != Topic::stack) rank.last_seen = now_;
  switch (message.topic) {
    case Topic::heartbeat:
      rank.heartbeat = content;
      break;
    case Topic::line:
      reporter_.say(content);
      break;
    case Topic::diagnostic:
      if (shown_.insert(to_text(content)).second) reporter_.diagnose(content);
      break;
    case Topic::progress:
      reporter_.progress(content);
      break;
    case Topic::result:
      job_.on_result(content);
      break;
    case Topic::lost_peer:
      rank.lost_a_peer = true;
      break;
    case Topic::failure:
      record_failure(content, message.rank);
      break;
    case Topic::interruption:
      interruption_ = std::max(interruption_.value_or(0), content.get<int>());
      rank.finished = true;
      break;
    case Topic::success:
      rank.finished = true;
      break;
    case Topic::stack:
      rank.stack = content.get<std::vector<std::string>>();
      break;
    case Topic::death:
      if (!death_) decision_time_ = now_ + kSecondsForOtherFailures;
      if (!death_) death_ = message;
      break;
    default:
      break;
  }
}

void Monitor::record_failure(std::vector<Diagnostic> failure, int rank) {
  constexpr double kSecondsForRootCause = 3;
  const Rank& own = ranks_.at(static_cast<size_t>(rank));
  Diagnostic& first = failure.front();
  if (death_ || (!failure_.empty() && (own.lost_a_peer || !failure_may_be_secondary_))) return;

  // These errors can occur on a single rank, so the message names it.
  constexpr std::array kLocal = {Code::forward_failed,      Code::backward_failed, Code::modified_in_place,
                                 Code::out_of_memory,       Code::internal_error,  Code::device_failed,
                                 Code::communication_failed};
  if (std::ranges::count(kLocal, first.code) > 0) {
    if (first.ranks.empty()) first.ranks = {rank};
    first.with_note(fmt::format("rank {} was in {}", rank, own.heartbeat.activity));
  }
  const bool is_logged = first.code == Code::internal_error || first.code == Code::device_failed;
  if (is_logged && !job_.log_folder.empty()) {
    first.with_note(fmt::format("`{}` has the details", job_.log_of(rank).string()));
  }
  if (own.node != 0) first.with_note("this comes from " + nodes_[own.node].name(own.node));
  failure_ = std::move(failure);
  failure_may_be_secondary_ = own.lost_a_peer;
  decision_time_ = now_ + (own.lost_a_peer ? kSecondsForRootCause : 0);
}

void Monitor::record_ping(size_t node, const std::vector<int>& stopped) {
  node_last_seen_.at(node) = now_;
  for (int number = 0; Rank& rank : ranks_) {
    if (rank.node == node) rank.stopped = std::ranges::count(stopped, number) > 0;
    ++number;
  }
}

bool Monitor::has_stepped() const {
  return std::ranges::any_of(ranks_, [](const Rank& rank) { return rank.heartbeat.step > 0; });
}

bool Monitor::is_finished() const { return std::ranges::all_of(ranks_, &Rank::finished); }

bool Monitor::all_ranks_timed_out() const {
  return job_.timeout && now_ - std::ranges::max(ranks_, {}, &Rank::last_seen).last_seen >= *job_.timeout;
}

std::optional<std::vector<Diagnostic>> Monitor::failure() const {
  if (now_ >= decision_time_) {
    const bool death_came_first = death_ && (failure_.empty() || failure_may_be_secondary_);
    return death_came_first ? std::vector{diagnose_death(*death_)} : failure_;
  }
  // If all ranks have timed out too, a node that was silent for most of the timeout counts as the cause.
  const auto quietest = std::ranges::min_element(node_last_seen_);
  if (!job_.timeout || now_ - *quietest < *job_.timeout * (all_ranks_timed_out() ? 0.75 : 1) || now_ - *quietest < 1) {
    return std::nullopt;
  }
  return std::vector{diagnose_lost_node(static_cast<size_t>(quietest - node_last_seen_.begin()),
                                        fmt::format("it has sent nothing for {:.0f} s", now_ - *quietest))};
}

Json Monitor::crash() const {
  if (!death_ || death_->content.at("signal") == SIGKILL) return {};
  const Heartbeat& last = ranks_.at(static_cast<size_t>(death_->rank)).heartbeat;
  return {death_->rank, death_->content.at("status"), last.step, last.activity};
}

Diagnostic Monitor::diagnose_death(const Message& death) const {
  const Rank& dead = ranks_.at(static_cast<size_t>(death.rank));
  const Json& facts = death.content;
  Diagnostic diagnostic(Code::rank_died, fmt::format("rank {} {}", death.rank, facts.at("cause").get<std::string>()));
  diagnostic.ranks = {death.rank};
  const std::string& activity = dead.heartbeat.activity;
  const bool says_step = dead.heartbeat.step == 0 || dead.heartbeat.in_step;
  diagnostic.with_note(fmt::format("it was on `{}`, in {}{}", nodes_[dead.node].host, activity,
                                   says_step ? "" : fmt::format(" after step {}", dead.heartbeat.step)));
  if (facts.at("out_of_memory") == true) {
    diagnostic.with_note("it ran out of memory: the kernel's `oom_kill` count has risen")
        .with_help("lower `batch_size` or the number of ranks, or give the job more memory");
  }
  if (!facts.at("last_lines").empty()) {
    diagnostic.with_note(
        titled_block(fmt::format("`{}` ends with:", facts.at("log").get<std::string>()), facts.at("last_lines")));
  }
  if (const std::string log = join(facts.at("last_lines"), "\n"); is_nccl_error(log)) {  // From NCCL's watchdog.
    diagnostic.with_note(kDoctorNote).with_help(diagnose_communication(log).help);
  }
  if (!facts.at("stack").empty()) diagnostic.with_note(titled_block("its stack:", facts.at("stack")));
  std::set<int> disconnected;
  for (int number = 0; const Rank& rank : ranks_) {
    if (rank.lost_a_peer) disconnected.insert(number);
    ++number;
  }
  if (!disconnected.empty()) {
    diagnostic.with_note(fmt::format("as a consequence, {} lost the connection", ranks_text(disconnected)));
  }
  return diagnostic;
}

Diagnostic Monitor::diagnose_lost_node(size_t node, const std::string& cause) const {
  Diagnostic diagnostic(Code::node_lost, fmt::format("{} is lost: {}", nodes_[node].name(node), cause));
  for (int i = 0; i < nodes_[node].ranks; ++i) diagnostic.ranks.push_back(nodes_[node].first_rank + i);
  return diagnostic.with_note(table());
}

std::vector<int> Monitor::stall_suspects() const {
  const auto is_stopped = [&](const Rank& rank) {
    return rank.stopped && job_.timeout && now_ - rank.last_seen >= *job_.timeout;
  };
  if (std::isfinite(decision_time_) || (!all_ranks_timed_out() && std::ranges::none_of(ranks_, is_stopped))) return {};
  // A stopped process is the cause. Otherwise the suspects are the ranks that have entered the fewest collectives.
  const auto collectives_of = [](const Rank& rank) {
    if (rank.finished) return std::numeric_limits<int64_t>::max();
    return rank.stopped ? -1 : rank.heartbeat.collectives;
  };
  const int64_t least = collectives_of(std::ranges::min(ranks_, {}, collectives_of));
  std::vector<int> suspects;
  for (int number = 0; const Rank& rank : ranks_) {
    if (collectives_of(rank) == least) suspects.push_back(number);
    ++number;
  }
  return suspects;
}

bool Monitor::has_stacks(const std::vector<int>& ranks) const {
  return std::ranges::all_of(ranks, [&](int rank) { return ranks_.at(static_cast<size_t>(rank)).stack.has_value(); });
}

Diagnostic Monitor::diagnose_stall(std::vector<int> suspects) const {
  // A backward pass counts as one collective, so within it only the stacks tell the busy ranks from the waiting ones.
  const auto stack_of = [&](int rank) {
    return ranks_.at(static_cast<size_t>(rank)).stack.value_or(std::vector<std::string>());
  };
  const auto is_waiting = [&](int rank) { return join(stack_of(rank), "\n").find("c10d::") != std::string::npos; };
  if (!std::ranges::all_of(suspects, is_waiting)) std::erase_if(suspects, is_waiting);

  Diagnostic diagnostic = job_.timeout_place.diagnose(
      Code::rank_stalled,
      fmt::format("{} made no progress for {} s", ranks_text(std::set<int>(suspects.begin(), suspects.end())),
                  job_.timeout.value_or(0)));
  diagnostic.ranks = suspects;
  diagnostic.with_note(table());
  const int first = suspects.front();
  if (!stack_of(first).empty()) {
    diagnostic.with_note(titled_block(fmt::format("the stack of rank {}:", first), stack_of(first)));
  }
  if (ranks_.at(static_cast<size_t>(first)).stopped) {
    return diagnostic.with_note(fmt::format("a signal has stopped rank {}", first));
  }
  if (suspects.size() == ranks_.size() && suspects.size() > 1) diagnostic.with_note(kDoctorNote);
  return diagnostic.with_help("if that work really takes so long, raise `distributed.timeout`");
}

std::string Monitor::table() const {
  size_t width = std::strlen("host");
  for (const NodeInfo& node : nodes_) width = std::max(width, node.host.size());
  std::string text = fmt::format("the ranks:\nrank  {:{}}    step  last heartbeat  phase", "host", width);
  for (int number = 0; const Rank& rank : ranks_) {
    text += fmt::format("\n{:>4}  {:{}}  {:>6}  {:>8.1f} s ago  {}{}", number++, nodes_[rank.node].host, width,
                        rank.heartbeat.step, now_ - rank.last_seen,
                        rank.finished ? "finished" : rank.heartbeat.activity, rank.stopped ? ", stopped" : "");
  }
  return text;
}

}  // namespace trainer
