#include "trainer/ddp/coordinator.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "trainer/base/json_codec.h"
#include "trainer/diagnosis/exceptions.h"

namespace trainer {
namespace {

/// Takes the place of a member number in the handshake of a rank that has joined.
constexpr int kJoined = 0;
constexpr std::chrono::seconds kStallPollInterval(1);

std::string status_key(int rank) { return fmt::format("status/{}", rank); }

/// How many collectives a group has started, or 0 for a backend that does not count them, such as MPI.
uint64_t collectives_of(c10d::ProcessGroup& group) {
  const c10d::ProcessGroup::BackendType type = group.getBackendType();
  return type == c10d::ProcessGroup::GLOO || type == c10d::ProcessGroup::NCCL ? group.getSequenceNumberForGroup() : 0;
}

/// The process that hosts the store may have exited. That costs only the details of a message, so errors are ignored.
template <class Action>
void ignoring_store_errors(const Action& action) {
  try {
    action();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

Coordinator::Coordinator(std::shared_ptr<Group::Backends> backends, c10::intrusive_ptr<c10d::Store> store,
                         bool outlives_ranks)
    : backends_(std::move(backends)),
      store_(std::move(store)),
      rank_(backends_->data->getRank()),
      size_(backends_->data->getSize()),
      store_is_safe_(outlives_ranks || rank_ == 0) {
  end_reduction();
}

Coordinator::~Coordinator() { leave(/*has_failed=*/false); }

std::string Coordinator::name_of_member(int member) const {
  const auto found = members_.find(member);
  return fmt::format("wrapped model {}{}", member, found == members_.end() ? "" : ", `" + found->second.name + "`");
}

std::vector<int> Coordinator::handshake(int member, const Waiting& waiting) {
  if (size_ == 1) return {member};
  std::vector<torch::Tensor> slots = {torch::zeros({size_}, torch::kInt32)};
  int* first = slots.front().data_ptr<int>();
  first[rank_] = member;
  ++handshakes_;
  wait_for(backends_->control->allreduce(slots), waiting);
  return {first, first + size_};
}

std::vector<int> Coordinator::begin_reduction(int member, const Waiting& waiting) {
  if (std::ranges::any_of(members_, [](const auto& entry) { return entry.second.is_reducing_unevenly(); })) {
    Diagnostic error(Code::unsupported, "`join` does not support a backward pass that trains two wrapped models");
    error.span = waiting.where();
    throw Error(
        error.with_help("wrap one module that holds both, or freeze the model that this pass should not train"));
  }
  std::vector<int> active;
  const std::vector<int> members = handshake(member, waiting);
  for (int rank = 0; const int theirs : members) {
    if (theirs != kJoined && theirs != member) {
      Diagnostic error(Code::ranks_disagree, "the ranks are in backward passes of different models");
      error.span = waiting.where();
      error.ranks = {rank_, rank};
      throw Error(error.with_note(fmt::format("rank {} is in {}", rank_, name_of_member(member)))
                      .with_note(fmt::format("rank {} is in {}", rank, name_of_member(theirs)))
                      .with_help("wrap the models in the same order on all ranks, and train them in the same order"));
    }
    if (theirs != kJoined) active.push_back(rank);
    ++rank;
  }
  return active;
}

void Coordinator::end_reduction() {
  if (size_ > 1) collectives_before_ = collectives_of(*backends_->data);
}

void Coordinator::shadow_reduction(const Waiting& waiting) {
  const std::vector<int> members = handshake(kJoined, waiting);
  std::vector<int> active;
  for (int rank = 0; rank < size_; ++rank) {
    if (members[static_cast<size_t>(rank)] != kJoined) active.push_back(rank);
  }
  if (active.empty()) return;
  members_.at(std::ranges::max(members)).shadow_reduction(active);
}

void Coordinator::wait_for(const c10::intrusive_ptr<c10d::Work>& work, const Waiting& waiting) {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> result = done->get_future();
  work->getFuture()->addCallback([done](c10::ivalue::Future&) { done->set_value(); }, /*uses_future=*/false);
  is_waiting_ = true;
  const auto on_exit = c10::make_scope_exit([&] {
    is_waiting_ = false;
    // Leak the group: its destructor would wait for the unfinished handshake, and keep the process from exiting.
    if (result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      std::ignore = c10::intrusive_ptr(backends_->control).release();
    }
  });

  double seconds = 0;
  while (result.wait_for(kStallPollInterval) != std::future_status::ready) {
    seconds += kStallPollInterval.count();
    if (const auto finding = judge_stall(poll_statuses(waiting, seconds), waiting.timeout.count())) {
      if (finding->severity == Severity::error) throw Error(*finding);
      waiting.report(*finding);
    }
  }
  try {
    work->wait();
  } catch (const std::exception& error) {
    ignoring_store_errors([&] { publish(own_status(waiting.where())); });
    if (size_ > 2) std::this_thread::sleep_for(2 * kStallPollInterval);  // Lets the others publish their status.
    throw Error(diagnose_lost_rank(poll_statuses(waiting, seconds), first_line_of_cause(error)));
  }
}

RankStatus Coordinator::own_status(const Span& where) const {
  return {
      .reductions = handshakes_, .collectives = collectives_of(*backends_->data) - collectives_before_, .where = where};
}

void Coordinator::publish(const RankStatus& status) {
  const std::scoped_lock lock(publishing_);
  std::string text = to_text(status_to_json(status));
  if (has_left_ || text == published_) return;
  has_left_ = status.state != RankState::running;
  store_->set(status_key(rank_), text);
  published_ = std::move(text);
}

Stall Coordinator::poll_statuses(const Waiting& waiting, double seconds) {
  Stall stall{.ranks = std::vector<RankStatus>(static_cast<size_t>(size_)), .rank = rank_, .seconds = seconds};
  const RankStatus own = own_status(waiting.where());
  ignoring_store_errors([&] {
    publish(own);
    for (int rank = 0; rank < size_; ++rank) {
      if (!store_->check({status_key(rank)})) continue;
      stall.ranks[static_cast<size_t>(rank)] = status_from_json(parse_json(store_->get_to_str(status_key(rank))));
    }
  });
  stall.ranks[static_cast<size_t>(rank_)] = own;
  return stall;
}

void Coordinator::publish_if_idle(const Span& where, bool is_communicating) {
  const bool is_idle = std::exchange(handshakes_at_last_poll_, handshakes_.load()) == handshakes_;
  if (size_ == 1 || !is_idle || is_waiting_ || !(store_is_safe_ || is_communicating)) return;
  ignoring_store_errors([&] { publish(own_status(where)); });
}

void Coordinator::leave(bool has_failed) {
  if (size_ == 1 || !store_is_safe_) return;
  ignoring_store_errors(
      [&] { publish({.state = has_failed ? RankState::failed : RankState::ended, .reductions = handshakes_}); });
}

bool Coordinator::claim(const std::string& key) {
  bool is_first = true;
  if (size_ > 1) ignoring_store_errors([&] { is_first = store_->add("claim/" + key, 1) == 1; });
  return is_first;
}

}  // namespace trainer
