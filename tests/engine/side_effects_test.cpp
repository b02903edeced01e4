#include "tests/plugins/fixtures/habits_workspace.h"

namespace trainer::test {

TEST_CASE_METHOD(Habits, "a hook on the loss may run backward passes of its own") {
  check_same_result(check_healthy("cached_gradient"), show("cached_gradient/plain"));
}

TEST_CASE_METHOD(Habits, "each task may run its own backward pass through a shared graph") {
  check_same_result(check_healthy("backward_per_task"), show("backward_per_task/summed"));
}

TEST_CASE_METHOD(Habits, "a custom function may leave a gradient undefined on some ranks") {
  const Run ranks = show("undefined_gradient");
  CHECK(ranks.weights().at("offset").any().item<bool>());
  check_same_result(show("undefined_gradient", kAlone), ranks);
}

TEST_CASE_METHOD(Habits, "casting a layer and casting it back does not count as a write") {
  check_healthy("converted_and_back");
}

TEST_CASE_METHOD(Habits, "non-tensor state that changes the loss is named before step 1") {
  const Run counted = show("counted_passes");
  CHECK_THAT(counted.err, ContainsSubstring("warning[stateful-forward]: the forward pass keeps state outside"));
  CHECK_THAT(show("counted_passes", kAlone).err, !ContainsSubstring("stateful-forward"));
  for (const char* ranks : {"", kAlone}) {
    const std::vector<Diagnostic> found = said(show("assigned_buffer", ranks));
    REQUIRE(codes_of(found) == Strings{"stateful-forward"});
    CHECK(found.front().parameters == Strings{"scale"});
  }
}

TEST_CASE_METHOD(Habits, "a parameter that the forward pass steps itself counts as written, and not as cut off") {
  const Run ranks = show("stepping_codebook");
  REQUIRE(codes_of(said(ranks)) == Strings{"stateful-forward"});
  CHECK(said(ranks).front().parameters == Strings{"codes"});
  CHECK(said(show("stepping_codebook", kAlone)).empty());
  CHECK_FALSE(
      ranks.weights().at("codes").equal(show("stepping_codebook", "'trainer.num_epochs': 1").weights()["codes"]));
}

TEST_CASE_METHOD(Habits,
                 "a hook that updates a parameter in the backward pass is named, and refused on several ranks") {
  check_refused("stepping_hook", "stateful-forward", {"a hook updates `middle.weight` during the backward pass"});
  CHECK_THAT(show("stepping_hook", kAlone).err, ContainsSubstring("warning[stateful-forward]: a hook updates"));
}

TEST_CASE_METHOD(Habits, "what begin_epoch breaks is named before that epoch's first step") {
  const Run differing = show("changed_between_epochs", "", 3);
  CHECK_THAT(differing.err, ContainsSubstring("error[replicas-differ]: `middle"));
  CHECK_THAT(differing.err, ContainsSubstring("they were equal before the model's `begin_epoch(1)`"));
  const Run replaced = show("changed_between_epochs/replaced", "", 3);
  CHECK_THAT(replaced.err, ContainsSubstring("error[unregistered-state]: the model creates `middle.bias`"));
  for (const Run& stopped : {differing, replaced}) CHECK_THAT(stopped.err, !ContainsSubstring("\n    1 "));
}

}  // namespace trainer::test
