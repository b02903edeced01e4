#include "tests/plugins/fixtures/habits_workspace.h"

namespace trainer::test {

TEST_CASE_METHOD(Habits, "a weight that is not registered is named before step 1, with its operation and module") {
  const std::string code = "unregistered-state";
  check_refused("unregistered/layer", code, {"is not registered", "[8, 8] goes into `linear`, after `known`"});
  check_refused("unregistered/scale", code, {"is not registered", "`mul`, after `known`"});
  check_refused("unregistered/copy", code, {"a stale copy of `known.weight`"});
  check_refused("unregistered/derived", code, {"a stale tensor, computed from `known.weight`"});
  check_refused("unregistered/anew", code, {"a new weight in each forward pass", "`addmm`, after `known`"});
  check_refused("unregistered/einsum", code, {"a new weight in each forward pass", "`einsum`, after `known`"});
  check_refused("unregistered/left", code, {"a new weight in each forward pass", "`mm`, after `known`"});
}

TEST_CASE_METHOD(Habits,
                 "noise that needs a gradient is not taken for a weight, on either side of a matrix multiplication") {
  check_healthy("latent");
}

TEST_CASE_METHOD(Habits, "a layer that is created in a forward pass is refused, in the probe or later") {
  check_refused("lazy", "unregistered-state", {"creates `late.bias` and `late.weight` after it has been built"});
  const Run later = show("lazy/later", kAlone, 3);
  CHECK(codes_of(said(later)) == Strings{"unregistered-state"});
  CHECK_FALSE(file_exists(later.archive()));
}

TEST_CASE_METHOD(Habits, "state that an archive would lack is named before step 1") {
  check_refused("unregistered/constant", "archive-differs",
                {"would give other `logits`", "differ at `linear`, after `known`"});
  const Run reassigned = show("reassigned", "", 3);
  CHECK(codes_of(said(reassigned)) == Strings{"stateful-forward", "archive-differs"});
  CHECK_THAT(reassigned.err, ContainsSubstring("only the first pass read `mean`") &&
                                 ContainsSubstring("differ at `add`, after `embedder"));
  CHECK(json_in(reassigned.folder / "meta.json")["started"] == false);
}

TEST_CASE_METHOD(Habits, "a run whose archive is not the model that was scored fails, and keeps its files") {
  const Run result = show("annealed", "validation_data_path: null", 3);
  CHECK(codes_of(said(result)) == Strings{"archive-differs"});
  CHECK_THAT(result.err,
             ContainsSubstring("model.tar.gz` gives other `logits`") && ContainsSubstring("differ at `mul`"));
  CHECK(file_exists(result.archive()));
  CHECK(result.metrics()["epoch"] == 1);

  const std::vector<Diagnostic> only_loss = said(show("annealed/loss"));
  REQUIRE(codes_of(only_loss) == Strings{"archive-differs"});
  CHECK(only_loss.front().severity == Severity::warning);
}

TEST_CASE_METHOD(Habits, "a model that samples in validation has the same score on any ranks, and in `evaluate`") {
  const Run ranks = check_healthy("restless/noise");
  const Outcome scored =
      run({"evaluate", ranks.archive(), "validation.jsonl", "--plugin", PluginWorkspace::fixture("habits")});
  CHECK_THAT(parse_json(scored.out)["loss"].get<double>(),
             WithinAbs(ranks.metrics()["best_validation_loss"].get<double>(), 1e-6));
}

}  // namespace trainer::test
