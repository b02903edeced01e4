// How the loop is saved and resumed.

#include <fmt/format.h>

#include "trainer/training/training_loop.h"

namespace trainer {

void TrainingLoop::save_checkpoint() {
  state_.engine().check_replicas(steps_taken());
  Snapshot snapshot = state_.snapshot();
  Json& loop = snapshot.state["loop"] = {{"planned_step_size", planned_step_size_},
                                         {"batch", position_.batch},
                                         {"validation_due", validation_due_},
                                         {"seconds", epoch_seconds()},
                                         {"totals", totals_.state()},
                                         {"history", history_.state()},
                                         {"report", recorder_.state()},
                                         {"callbacks", Json::array()}};
  for (const auto& callback : callbacks_) loop["callbacks"].push_back(callback->state());
  if (group_.is_primary()) {
    loop["epochs"] = epochs_.save(folder_.checkpoints().path());
    folder_.checkpoints().save(position_, std::move(snapshot), fingerprint_, best_checksum_,
                               options_.checkpointer.keep_most_recent_by_count,
                               [this] { group_.announce("checkpoint saving"); });
  }
  // A barrier, so that all ranks restart the save timer together, and none exits before the checkpoint is written.
  group_.sum(torch::zeros({1}));
  last_save_ = Clock::now();
}

void TrainingLoop::resume(const std::optional<Checkpoint>& checkpoint) {
  const Snapshot snapshot = state_.read(checkpoint);
  if (snapshot.state.is_null()) return;
  const Json& loop = snapshot.state.at("loop");
  epochs_.restore(loop.at("epochs"));
  position_ = {std::ssize(epochs_.entries()), loop.at("batch")};
  planned_step_size_ = loop.at("planned_step_size");
  validation_due_ = loop.at("validation_due");
  earlier_seconds_ = loop.at("seconds");
  history_.restore(loop.at("history"));
  totals_.restore(loop.at("totals"));
  for (size_t i = 0; i < callbacks_.size(); ++i) callbacks_[i]->restore(loop.at("callbacks").at(i));
  replay_schedules();
  state_.restore(snapshot);
  recorder_.restore(loop.at("report"));
  epoch_start_ = Clock::now();
  if (!checkpoint || !group_.is_primary()) return;
  best_checksum_ = checkpoint->best_checksum;
  folder_.checkpoints().roll_back_to(*checkpoint);
  reporter_.say(fmt::format("Resuming after step {}, from {}", steps_taken(), checkpoint->file.string()));
}

void TrainingLoop::replay_schedules() {
  for (int64_t epoch = 0; const auto& [batches, score] : epochs_.entries()) {
    state_.replay_epoch(epoch++, earlier_steps_ + 1, earlier_steps_ + steps_for(batches));
    state_.step_schedulers(score);
    earlier_steps_ += steps_for(batches);
  }
  if (position_.batch > 0) state_.replay_epoch(position_.epoch, earlier_steps_ + 1, steps_taken());
}

}  // namespace trainer
