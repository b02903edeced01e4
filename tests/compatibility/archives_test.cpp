#include <sstream>

#include "tests/compatibility/released.h"

namespace trainer::test {
namespace {

/// The words of each row of `inspect`'s table. The heading and the widths of the columns may change.
std::vector<Strings> inspected_rows(const std::string& table) {
  std::vector<Strings> rows;
  std::istringstream lines(table.substr(table.find('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    rows.emplace_back();
    for (std::string word; words >> word;) rows.back().push_back(word);
  }
  return rows;
}

}  // namespace

TEST_CASE("a released archive is evaluated, predicts and is inspected as it was by its release") {
  const std::string name = GENERATE("v1/archives/classifier", "v1/archives/tagger");
  CAPTURE(name);
  const ReleasedFixture fixture(name);
  std::filesystem::remove_all(fixture.path() / "bert");  // An archive has its own copy of the pretrained files.
  const auto data = fixture.expected("data").get<std::string>();

  check_matches_record(parse_json(fixture.run({"evaluate", "model.tar.gz", data}).out), fixture.expected("evaluate"));
  check_matches_record(json_lines(fixture.run({"predict", "model.tar.gz", data}).out), fixture.expected("predict"));

  std::string table;
  for (const Json& line : fixture.expected("inspect")) table += line.get<std::string>() + "\n";
  CHECK(inspected_rows(fixture.run({"inspect", "model.tar.gz"}).out) == inspected_rows(table));
}

}  // namespace trainer::test
