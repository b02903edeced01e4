// The report's sections on the validation rows.

#include <fmt/format.h>

#include "tests/support/tables.h"
#include "trainer/report/html.h"

namespace trainer::test {
namespace {

constexpr const char* kMarkupText = "red </p><script>document.title='x'</script> <img src=x onerror=alert(1)> &amp;";
constexpr const char* kMarkupLabel = "<b>bold</b>";

/// The model gets all validation rows right but the last, which has markup for its text and its label.
Run train_with_markup(Workspace& workspace, const std::string& overrides = "") {
  workspace.write("validation.jsonl", text_of(workspace.path() / "validation.jsonl") +
                                          to_text({{"text", kMarkupText}, {"label", kMarkupLabel}}));
  return workspace.train(
      "words",
      overrides + "'trainer.num_epochs': 6, 'trainer.validation_metric': '-loss', 'model.metrics': ['fbeta_verbose']");
}

std::string section_of(const Run& run, const std::string& heading) {
  const std::string page = text_of(run.folder / "report.html");
  const size_t start = page.find("<h2>" + heading);
  return start == std::string::npos ? "" : page.substr(start, page.find("</section>", start) - start);
}

Json shown_by_browser(const Run& run) {
  run_browser("open_report.py", {run.folder / "report.html", run.folder / "shown"});
  return json_in(run.folder / "shown");
}

}  // namespace

TEST_CASE_METHOD(Workspace, "the report has each class's scores, a confusion matrix and the mistakes, from all ranks") {
  const Run result = train_with_markup(*this, on_ranks(3));
  for (const std::string label : {"red", "green", "blue"}) {
    const auto score = [&](const char* name) {
      return result.metrics().at(fmt::format("best_validation_{}-{}", label, name)).get<double>();
    };
    CHECK_THAT(section_of(result, "Scores by class"),
               ContainsSubstring(fmt::format("<th>{}</th><td>{:.3f}</td><td>{:.3f}</td><td>{:.3f}</td>", label,
                                             score("precision"), score("recall"), score("fscore"))));
  }
  CHECK(occurrences(section_of(result, "Confusion matrix"), "<tr>") == 5);
  CHECK_THAT(section_of(result, "Most confident mistakes"),
             ContainsSubstring(html_text(kMarkupText) + "</p><small>line 15 of `validation.jsonl`"));
  CHECK_THAT(text_of(result.folder / "report.html"), !ContainsSubstring("<script") && !ContainsSubstring(kMarkupLabel));
}

TEST_CASE_METHOD(TableWorkspace,
                 "the report has thresholds for several labels, dots for a regression, and a tagger's entities") {
  const Run labels = train_on_column("Colours");
  CHECK_THAT(section_of(labels, "Scores by class"), ContainsSubstring("threshold"));
  CHECK(section_of(labels, "Confusion matrix").empty());

  init({"table.csv", "--text", "Body", "--label", "Price"});
  const Run prices = train("made", "'trainer.num_epochs': 1");
  CHECK(occurrences(section_of(prices, "Predicted against true"), "<circle") == 10);
  CHECK(occurrences(section_of(prices, "Largest errors"), "<p>the ") == 10);

  init({"entities.jsonl"});
  const Run tags = train("made", "'trainer.max_steps': 1");
  CHECK_THAT(section_of(tags, "Scores by class"),
             ContainsSubstring(fmt::format("<th>COLOUR</th><td>{:.3f}</td>",
                                           tags.metrics().at("best_validation_precision-overall").get<double>())));
  CHECK_THAT(section_of(tags, "Most confident mistakes"), ContainsSubstring("\u00AB"));
}

TEST_CASE_METHOD(TableWorkspace, "a browser shows the report's tables, and text that looks like HTML as text",
                 "[live]") {
  const Json shown = shown_by_browser(train_with_markup(*this));
  CHECK(shown.at("title") == "run1");
  for (const char* element : {"script", "img"}) CHECK(std::ranges::count(shown.at("elements"), element) == 0);
  CHECK(std::ranges::count(shown.at("mistakes"), kMarkupText) == 1);
  CHECK(shown.at("classes").at(0) == Json{kMarkupLabel, "0.000", "0.000", "0.000", "1", "0"});
  CHECK(shown.at("confusion").at(0) == Json{kMarkupLabel, "", "", "", "1"});
  CHECK(shown.at("overflows") == false);
  CHECK(shown_by_browser(train_on_column("Price")).at("dots") == 43);
}

}  // namespace trainer::test
