#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/tables.h"
#include "trainer/base/wording.h"
#include "trainer/io/csv_writer.h"

namespace trainer::test {
namespace {

/// Runs `predict` with its standard input from a named pipe, and its output in the file `answers`.
struct Conversation {
  Path answers;
  Descriptor pipe;
  std::optional<Process> process;

  Conversation(const Workspace& workspace, const Strings& arguments) : answers(workspace.write("answers", "")) {
    const std::string name = workspace / "pipe";
    std::filesystem::remove(name);
    REQUIRE(mkfifo(name.c_str(), 0600) == 0);
    pipe = Descriptor(open(name.c_str(), O_RDWR | O_CLOEXEC));
    Strings command = {"sh", "-c", "exec \"$@\" <pipe >answers", "sh"};
    std::ranges::copy(Workspace::command(arguments), std::back_inserter(command));
    process.emplace(command, workspace.path());
  }

  void ask(const std::string& text, size_t lines_so_far) const {
    REQUIRE(::write(pipe.get(), text.data(), text.size()) == std::ssize(text));
    wait_until([&] { return occurrences(text_of(answers), "\n") == lines_so_far; });
  }

  int finish() {
    pipe = Descriptor();
    return process.value().wait().status;
  }
};

/// The peak memory in MiB of `predict` on that many distinct rows, with properly quoted cells in a TSV file.
double peak_for_rows(const Workspace& workspace, const Run& run, int rows) {
  AtomicFile table(workspace / "many.tsv");
  for (int first = 0; first < rows; first += 1000) {
    std::string text = first == 0 ? "id\ttext\n" : "";
    for (int row = first; row < first + 1000; ++row) {
      text += fmt::format("{0}\t\"the \"\"red\"\" box w{0} is old\"\n", row);
    }
    table.write(text);
  }
  table.commit();
  const Outcome outcome = workspace.run(
      {"predict", run.folder, "many.tsv", "--format", "csv", "--output-file", "many.csv", "--batch-size", "256"});
  REQUIRE(outcome.status == 0);
  // A child inherits its parent's peak RSS, so the test process must not read the file.
  CHECK(std::stoi(Process({"wc", "-l", "many.csv"}, workspace.path()).wait().out) == rows + 1);
  return outcome.peak_mebibytes;
}

}  // namespace

TEST_CASE("a cell that a spreadsheet would evaluate as a formula gets an apostrophe, and a number does not") {
  for (const std::string formula : {"=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\uFF1D1", "-", "+1 555 0100"}) {
    CHECK(csv_line({formula}) == "'" + formula + "\n");
  }
  for (const std::string plain : {"007", "-5", "+1.5e-3", "-.5", "-12%", "a=b", "1-1"}) {
    CHECK(csv_line({plain}) == plain + "\n");
  }
  CHECK(csv_line({"-1,5", "\t=1", "a;=1", "\"", "a\nb", ""}) == "\"-1,5\",\"'\t=1\",\"a;=1\",\"\"\"\",\"a\nb\",\n");
}

TEST_CASE_METHOD(TableWorkspace, "predict --format csv keeps the input's columns as text, and adds the answer") {
  const Run trained = train("words", "'trainer.num_epochs': 5");
  write("new.csv", "Export\n=id;text;probability\n007;\"red\nsky\";-1.50\n;;\n1e5;=blue blue;\n");
  const std::vector<Json> rows =
      json_lines(output_of({"predict", trained.folder, "new.csv", "--id", "=id", "--probabilities"}));
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].at("id") == "007");
  const auto answer = [&](size_t row) {
    const std::string label = rows[row].at("label");
    CHECK(rows[row].at("probabilities").at(label) ==
          std::ranges::max(rows[row].at("probs").get<std::vector<double>>()));
    return fmt::format("{},{}\n", label, rows[row].at("probabilities").at(label).get<float>());
  };
  const std::string expected = "'=id,text,probability,predicted_label,probability_2\n007,\"red\nsky\",-1.50," +
                               answer(0) + ",,," + answer(1) + "1e5,'=blue blue,," + answer(2);
  CHECK(output_of({"predict", trained.folder, "new.csv", "--format", "csv"}) == expected);
  CHECK(output_of({"predict", trained.folder, "new.csv", "--format", "csv", "--cuda-devices=-1,-1"}) == expected);

  write("keys.jsonl", "{\"text\": \"red\", \"n\": 1}\n{\"n\": 2, \"text\": \"red\"}\n");
  CHECK(json_lines(output_of({"predict", trained.folder, "keys.jsonl", "--id=-1"})).at(1).at("id") == 2);
  write("none.csv", "id,text\n");
  CHECK(output_of({"predict", trained.folder, "none.csv", "--format", "csv"}) ==
        "id,text,predicted_label,probability\n");
  write("new.jsonl",
        "{\"z\": 12345678901234567890123, \"text\": \"red\", \"a\": [1]}\n{\"text\": \"red\", \"b\": 1}\n");
  const Outcome from_json = run({"predict", trained.folder, "new.jsonl", "--format", "csv", "--probabilities"});
  CHECK(from_json.out.starts_with("z,text,a,predicted_label,probability,probability_"));
  CHECK_THAT(from_json.out,
             ContainsSubstring("\n12345678901234567890123,red,[1],red,") && ContainsSubstring("\n,red,,red,"));
  CHECK_THAT(from_json.err, ContainsSubstring("no column for the key `b` of row 2"));
  CHECK_THAT(run({"predict", trained.folder, "new.csv", "--id", "key"}).err,
             ContainsSubstring("found: `=id`, `text` and `probability`"));
}

TEST_CASE_METHOD(TableWorkspace, "a table of predictions has several labels or a score") {
  write("new.csv", "Body\nthe red\n");
  const Run labels = train_on_column("Colours", "'model.threshold': 0.001");
  const Strings lines = split(output_of({"predict", labels.folder, "new.csv", "--format", "csv"}), '\n');
  CHECK(lines.at(0) == "Body,predicted_labels,probabilities");
  CHECK(occurrences(lines.at(1), "; ") == 4);
  const Run prices = train_on_column("Price");
  const float score = json_lines(output_of({"predict", prices.folder, "new.csv"})).at(0).at("score");
  CHECK(output_of({"predict", prices.folder, "new.csv", "--format", "csv"}) ==
        fmt::format("Body,predicted_score\nthe red,{}\n", score));
  CHECK_THAT(run({"predict", prices.folder, "new.csv", "--probabilities"}).err, ContainsSubstring("has no `probs`"));
}

TEST_CASE_METHOD(TableWorkspace, "with - as input, each line is answered before the next arrives") {
  const Run trained = train("words");
  {
    Conversation json(*this, {"predict", trained.folder, "-"});
    json.ask("{\"text\": \"red\"}\n", 1);
    json.ask("{\"text\": \"blue\"}\n{\"text\": \"green\"}\n", 3);
    CHECK(json.finish() == 0);
  }
  Conversation table(*this, {"predict", trained.folder, "-", "--format", "csv"});
  table.ask("id\ttext\r\n1\tred\r\n", 2);
  table.ask("2\t\"a \"\"b\"\"\"\r\n", 3);
  table.ask("3\t\"so\" blue\r\n", 4);
  CHECK(table.finish() == 0);
  CHECK_THAT(text_of(table.answers),
             ContainsSubstring("\n2,\"a \"\"b\"\"\",") && ContainsSubstring("\n3,\"\"\"so\"\" blue\","));
}

TEST_CASE_METHOD(TableWorkspace,
                 "several ranks share a pipe, and a bad row ends the predictions after those before it") {
  const Run trained = train("words");
  Strings piped = {"sh", "-c", "cat validation.jsonl | \"$@\"", "sh"};
  std::ranges::copy(command({"predict", trained.folder, "-", "--cuda-devices=-1,-1", "--batch-size", "3"}),
                    std::back_inserter(piped));
  CHECK(Process(piped, path()).wait().out ==
        output_of({"predict", trained.folder, "validation.jsonl", "--batch-size", "3"}));

  write("bad.jsonl", text_of(path() / "validation.jsonl") + "{\"txt\": \"red\"}\n");
  const Outcome stopped = run({"predict", trained.folder, "bad.jsonl"});
  CHECK(stopped.status == 2);
  CHECK(json_lines(stopped.out).size() == 14);
  CHECK_THAT(stopped.err, ContainsSubstring("bad.jsonl:15"));
  CHECK(run({"predict", trained.folder, "bad.jsonl", "--output-file", "answers"}).status == 2);
  CHECK_FALSE(file_exists(path() / "answers"));
}

TEST_CASE_METHOD(TableWorkspace, "predict's memory on a million rows is within 1.2 times that on 100,000", "[slow]") {
  const Run trained = train("bert");
  const double small = peak_for_rows(*this, trained, 100'000);
  CHECK(peak_for_rows(*this, trained, 1'000'000) < 1.2 * small);
}

TEST_CASE_METHOD(TableWorkspace, "predict's memory does not grow with its input") {
  const Run trained = train("words");
  const double small = peak_for_rows(*this, trained, 2000);
  CHECK(peak_for_rows(*this, trained, 100'000) < small + 4);
}

}  // namespace trainer::test
