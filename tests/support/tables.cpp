#include "tests/support/tables.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/random.h"

namespace trainer::test {
namespace {

/// The table, and its entities.
std::pair<std::string, std::string> coloured_rows(int count, int64_t seed) {
  const Strings fillers = {"a", "the", "sky", "is", "very", "not", "so", "old", "box"};
  Random random{seed};
  std::string table = "Id,Body,Team,Colours,red,green,blue,Price\n";
  std::string spans;
  for (int row = 0; row < count; ++row) {
    std::string text = "the";
    Strings colours;
    Strings indicators;
    Json entities = Json::array();
    double price = 1000 + (0.5 * static_cast<double>(random.next() % 4));
    for (const auto& [colour, chance] : {std::pair<std::string, double>("red", 0.6), {"green", 0.4}, {"blue", 0.3}}) {
      text += " " + fillers[random.next() % fillers.size()];
      indicators.emplace_back(random.uniform() < chance ? "1" : "0");
      if (indicators.back() == "0") continue;
      entities.push_back({text.size() + 1, text.size() + 1 + colour.size(), "COLOUR"});
      text += " " + colour;
      colours.push_back(colour);
      price += 100 * static_cast<double>(colour.size());
    }
    table += fmt::format("{:03},{},{},{},{},{}\n", row, text, colours.empty() ? "none" : colours.front(),
                         join(colours, ";"), join(indicators, ","), price);
    spans += to_text({{"text", text}, {"label", entities}}) + "\n";
  }
  return {table, spans};
}

}  // namespace

TableWorkspace::TableWorkspace() {
  const auto [table, spans] = coloured_rows(101, 1);
  write("table.csv", table);
  write("entities.jsonl", spans);
  write("table_dev.csv", coloured_rows(43, 2).first);
}

Outcome TableWorkspace::init(Strings arguments, int status) const {
  if (std::ranges::count(arguments, "--model") == 0) arguments.insert(arguments.end(), {"--model", "bert"});
  arguments.insert(arguments.begin(), "init");
  const ScopedVariable no_gpus("CUDA_VISIBLE_DEVICES", "");
  Outcome outcome = run(arguments);
  INFO(join(arguments, " ") << "\n" << outcome.err);
  REQUIRE(outcome.status == status);
  write("made.jsonnet", outcome.out);
  return outcome;
}

Run TableWorkspace::train_on_column(const std::string& label, const std::string& overrides, const Strings& flags) {
  Strings arguments = {"table.csv", "--text", "Body", "--label", label, "--validation", "table_dev.csv"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  init(arguments);
  return train("made", kTwoEpochsOfSgd, 0, {"-o", "{" + overrides + "}"});
}

std::string TableWorkspace::output_of(const Strings& arguments) const {
  const Outcome outcome = run(arguments);
  INFO(join(arguments, " ") << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

}  // namespace trainer::test
