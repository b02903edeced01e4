#include <fmt/format.h>

#include "registry/regex.h"
#include "tests/support/runs.h"
#include "trainer/report/chart.h"
#include "trainer/report/page.h"

namespace trainer::test {
namespace {

std::string report_of(const Run& run) { return text_of(run.folder / "report.html"); }

/// The groups of the first match of `pattern`.
Strings found_in(const std::string& text, const std::string& pattern) {
  CAPTURE(pattern, text);
  Strings groups = Regex(pattern).captures(text);
  REQUIRE_FALSE(groups.empty());
  return groups;
}

std::string state_in_report(const Run& run, const std::string& module) {
  return found_in(report_of(run), module + R"(</code>.*?class="tag (\w+))")[1];
}

}  // namespace

TEST_CASE("the tree sums sizes and norms, merges single children, and expands a module with mixed states") {
  const ModuleTree tree = ModuleTree::of({{"a.b.c.weight", 2000, "trained", 3},
                                          {"a.b.c.bias", 10, "trained", 4},
                                          {"a.b.d.weight", 5, "trained", 12},
                                          {"a.b.d.bias", 1, "frozen"},
                                          {"e.f.weight", 7, "pruned"},
                                          {"e.g.weight", 1, "pruned"}});
  CHECK(tree_text(tree, 1) == R"(module           parameters  gradient  state
model                  2024        13  frozen, pruned, trained
├─ a.b                 2016        13  frozen, trained
│  ├─ c                2010         5  trained
│  └─ d                   6        12  frozen, trained
│     ├─ weight           5        12  trained
│     └─ bias             1         -  frozen
└─ e                      8         -  pruned
)");
}

TEST_CASE("a report escapes the user's text") {
  const std::string text = "<img src='x' onerror=\"y\">&";
  const RunRecord record{{{text, 1, text}}, {{1, 0.5, {{text, 1}}}}, {{{{text, 1}}, {}}}, {}, text};
  const std::string page = report_page(text, "finished", record, {Diagnostic(Code::invalid_data, text).in(text)});
  CHECK(occurrences(page, "<img") == 0);
  CHECK(occurrences(page, "&#60;img src=&#39;x&#39; onerror=&#34;y&#34;&#62;&#38;") >= 9);
}

TEST_CASE("a chart handles a single point, equal points and non-finite values") {
  CHECK(line_chart("loss", "step", {{"a", {{1, NAN}}}}).empty());
  for (const double value : {0.0, -3.0, 1e-30, 1e30}) {
    const std::string chart = line_chart("loss", "step", {{"a", {{0, value}, {1, INFINITY}}}, {"b", {{0, value}}}});
    CHECK(occurrences(chart, "<circle") == 2);
    CHECK(occurrences(chart, "nan") + occurrences(chart, "inf") == 0);
    CHECK(occurrences(chart, "class=\"grid\"") >= 3);
  }
}

TEST_CASE_METHOD(Workspace, "a report has the curves, the tree and the notes, and loads nothing") {
  const Run result = train("bert", on_ranks(2) + "'trainer.unused_parameters.pretrained': 'prune'");
  const std::string page = report_of(result);
  for (const char* part : {"tag finished", "<h3>learning rate", "<h3>accuracy", "note[unused-pretrained]", "rank 1"}) {
    CHECK_THAT(page, ContainsSubstring(part));
  }
  for (const char* part : {"<script", "src=", "href=", "url(", "@import"}) CHECK(occurrences(page, part) == 0);
  CHECK_THAT(page,
             ContainsSubstring(fmt::format("validation <b>{:.4g}", result.metrics()["validation_loss"].get<double>())));
  CHECK(state_in_report(result, "pooler.dense") == "pruned");
  CHECK(state_in_report(result, "_classification_layer") == "trained");
}

TEST_CASE_METHOD(Workspace, "the tree's gradient is the step's, and inspect prints the report's tree") {
  const Run result = train("bert", "'trainer.num_epochs': 1, 'data_loader.batch_size': 49");
  const std::string norm = fmt::format("{:.3g}", result.metrics()["training_grad_norm"].get<double>());
  CHECK(found_in(report_of(result), R"(>model</code><span>.*?</span><span>(.*?)<)")[1] == norm);
  const std::string tree = run({"inspect", result.archive()}).out;
  CHECK(found_in(tree, R"(model +\S+ +(\S+) +frozen, trained)")[1] == norm);
  found_in(tree, R"(pooler\.dense +272 +- +frozen)");
}

TEST_CASE_METHOD(Workspace, "inspect probes a config, and shows a disconnected module before the error") {
  const Outcome healthy = run({"inspect", "bert.jsonnet"});
  CHECK(healthy.status == 0);
  found_in(healthy.out, R"(_classification_layer +51 +[\d.]+ +trained)");
  const Outcome cut = run({"inspect", "odd.jsonnet", "-o", "{'model.oddity': 'detach'}"});
  CHECK(cut.status == 3);
  found_in(cut.out, R"(extra\.linear +42 +- +disconnected)");
  CHECK_THAT(cut.err, ContainsSubstring("error[disconnected-parameters]"));
}

TEST_CASE_METHOD(Workspace, "inspect opens an archive of AllenNLP's") {
  const Outcome tree = run({"inspect", test_data() / "oracle/cases/crf_chars_bioul/start.tar.gz"});
  found_in(tree.out, R"(_constraint_mask +\d+ +- +frozen)");
}

TEST_CASE_METHOD(Workspace, "a report is written after a failure, with what was known by then") {
  const Run cut = train("odd", on_ranks(2) + "'model.oddity': 'detach'", 3);
  CHECK(state_in_report(cut, "extra.linear") == "disconnected");
  add_rare_word(11);
  for (const auto& [oddity, code] :
       {std::pair("nan", "non-finite"), {"throw", "forward-failed"}, {"abort", "rank-died"}}) {
    const std::string page = report_of(train("odd", on_ranks(2) + fmt::format("'model.oddity': '{}'", oddity), 3));
    CHECK_THAT(page, ContainsSubstring("tag failed") && ContainsSubstring(fmt::format("error[{}]", code)));
    if (std::string(oddity) != "abort") CHECK(occurrences(page, "<circle") == 4);  // Two steps' loss and rate.
  }
  CHECK_THAT(report_of(train("words", "train_data_path: 'absent'", 2)), ContainsSubstring("error[unreadable-file]"));
  CHECK(state_in_report(train("odd", "'model.oddity': 'conditional'"), "extra.linear") == "conditional");
}

TEST_CASE_METHOD(Workspace, "a recovered run has the curves of an uninterrupted one, however long") {
  const std::string overrides = "'data_loader.batch_size': 1, 'trainer.optimizer.lr': 0.01,";
  const auto curves = [](const Run& result) { return found_in(report_of(result), "(?s)<h2>Curves.*?</section>")[0]; };
  const Run first = train("words", overrides + "'trainer.num_epochs': 9");
  const std::string early = curves(first);
  std::ignore = recover("words", first.folder, overrides + "pytorch_seed: 1", 2);
  CHECK(curves(first) == early);
  const std::string whole = curves(train("words", overrides + "'trainer.num_epochs': 10"));
  CHECK(curves(recover("words", first.folder, overrides + "'trainer.num_epochs': 10")) == whole);
  CHECK(occurrences(found_in(whole, R"(points="(.*?)\")")[1], ",") == 490 / 2);
}

TEST_CASE_METHOD(Workspace, "the report shows that one rank computes while the other waits") {
  // Rank 1 sleeps for 50 ms in each of its 12 batches or more.
  const std::string page =
      report_of(train("odd", on_ranks(2) + "'model.oddity': 'slow_rank', 'trainer.num_epochs': 2"));
  CHECK(std::stod(found_in(page, R"(rank 0<.*?waiting <b>([\d.]+) s)")[1]) >= 0.4);
  CHECK(std::stod(found_in(page, R"(rank 1<.*?compute <b>([\d.]+) s)")[1]) >= 0.6);
}

}  // namespace trainer::test
