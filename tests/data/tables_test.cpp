#include "tests/data/reading.h"
#include "tests/support/properties.h"

namespace trainer::test {
namespace {

Strings predicted_rows(const std::string& text, const std::string& options = "") {
  CAPTURE(text, options);
  return rows_from(classifier_reader("csv", options), text, Purpose::prediction);
}

/// Writes rows as Python's `csv` module does.
struct CsvWriter {
  char delimiter = ',';
  bool quotes_all = false;
  std::string line_end;

  [[nodiscard]] std::string line_for(const Strings& cells) const {
    Strings written;
    for (const std::string& cell : cells) {
      const bool is_plain = cell.find_first_of(std::string("\"\r\n") + delimiter) == std::string::npos;
      const bool is_quoted = quotes_all || !is_plain || (cells.size() == 1 && cell.empty());
      written.push_back(is_quoted ? '"' + join(split(cell, '"'), "\"\"") + '"' : cell);
    }
    return join(written, std::string(1, delimiter)) + line_end;
  }
};

}  // namespace

TEST_CASE("a row of empty cells is kept in prediction, and skipped in training") {
  CHECK(predicted_rows("text\na\n\"\"\nb\n") == Strings{"2: a", "3: ", "4: b"});
  CHECK(predicted_rows("id;text\n;\n1;a\n\"\";\"\"\n") == Strings{"2: ", "3: a", "4: "});
  CHECK(predicted_rows("text\tid\na\t1\n\t\n") == Strings{"2: a", "3: "});

  const auto [dataset, notes] = read_with(classifier_reader("csv"), "text,label\na,x\n,\nb,y\n,\n");
  CHECK(rows_of(dataset) == Strings{"2: x / a", "4: y / b"});
  CHECK(placed_messages(notes) == Strings{"3: the reader skips 1 row whose cells are all empty"});
}

TEST_CASE("an empty line is a cell of a one-column table, and is otherwise skipped with a note") {
  CHECK(predicted_rows("text\na\n\n \nb\n\n") == Strings{"2: a", "3: ", "4: ", "5: b"});

  const auto [reader, text] = GENERATE(table<std::string, std::string>({
      {classifier_reader("csv"), "text,id\na,1\n\nb,2\n\n"},
      {classifier_reader("json"), "\n{\"text\": \"a\"}\n\n{\"text\": \"b\"}\n\n"},
      {"type: 'sequence_tagging'", "\na\n\nb\n\n"},
      {"type: 'sst_tokens'", "\n(2 a)\n\n(2 b)\n\n"},
  }));
  const auto [dataset, notes] = read_with(reader, text, Purpose::prediction);
  CHECK(rows_of(dataset) == Strings{"2: a", "4: b"});
  CHECK(placed_messages(notes) == Strings{"3: the reader skips 1 line without text"});
}

TEST_CASE("a table of one column follows the same quoting rules as one of several") {
  const Strings expected = {"2: Refund, please now", "4: he said \"hi\"", "5: the app"};
  CHECK(predicted_rows("text\n\"Refund, please\nnow\"\nhe said \"hi\"\nthe app\n") == expected);
  CHECK(predicted_rows("text,id\n\"Refund, please\nnow\",1\nhe said \"hi\",2\nthe app,3\n") == expected);
  check_refused(classifier_reader("csv"), "text\n\"a\nb\n", 2, "never closed", Purpose::prediction);
  CHECK(predicted_rows("text\n\"a\nb\n", "quoting: false") == Strings{"2: \"a", "3: b"});
}

TEST_CASE("a sentence is never taken for a header") {
  const std::string text = GENERATE("my parcel\nsend me a mail, text, or call\nthe app, my order, and more\n",
                                    "text, or call me\nthe app, my order\n", "my parcel\ntext\nthe app\n",
                                    "my parcel\ncall me;text;thanks a lot\n", "my parcel\nthe app\n");
  check_needs_option(classifier_reader("csv"), text, "header: false");
}

TEST_CASE("a title above the header is skipped, unless it may be a row") {
  CHECK(predicted_rows("Tickets of May\nid,text\n1,a\n") == Strings{"3: a"});
  check_needs_option(classifier_reader("csv"), "Tickets of May\ntext\na\n", "skip_lines: 1");
  CHECK(predicted_rows("Tickets of May\ntext\na\n", "skip_lines: 1") == Strings{"3: a"});
}

TEST_CASE("a tab-separated file whose quotes can be read in two ways names `quoting`") {
  const std::string text = "text\tlabel\n\"a\tx\nb\"\ty\n";
  check_needs_option(classifier_reader("csv"), text, "quoting");
  CHECK(predicted_rows(text, "quoting: true") == Strings{"2: a x b"});
  CHECK(predicted_rows(text, "quoting: false") == Strings{"2: \"a", "3: b\""});
  CHECK_THAT(read_with(classifier_reader("csv"), text).notes.at(0).message, ContainsSubstring("`quoting`"));
}

TEST_CASE("a table without a header is read by its columns' numbers") {
  const std::string numbers = "header: false, text_column: -1, label_column: 0";
  const std::string text = GENERATE("x,1,\"a, b\"\ny,2,c\n", "x\t1\ta, b\ny\t2\tc", "x;1;a, b\r\ny;2;c\r\n");
  CHECK(rows_from(classifier_reader("csv", numbers), text) == Strings{"1: x / a, b", "2: y / c"});
  CHECK(predicted_rows(text, numbers) == Strings{"1: a, b", "2: c"});
  CHECK(predicted_rows(text, "header: true, text_column: 2") == Strings{"2: c"});
  CHECK(predicted_rows("a, b\nc\n", "header: false") == Strings{"1: a, b", "2: c"});

  check_refused(classifier_reader("csv", "header: false, text_column: 3, label_column: 0"), text, 1, "no column 3");
  check_needs_option(classifier_reader("csv", "header: false"), text, "text_column", Purpose::supervision);
  check_needs_option(classifier_reader("csv", numbers), "x;a,b\ny;c,d\n", "delimiter");
  CHECK(error_from([&] { std::ignore = read_with(classifier_reader("csv", "text_column: 0"), text); }).code ==
        Code::missing_key);
}

TEST_CASE("without a header, Excel's delimiter line is not a row, and a title gets a warning") {
  const std::string reader = classifier_reader("csv", "header: false, text_column: 0, label_column: 1");
  CHECK(rows_from(reader, "sep=;\na;x\n") == Strings{"2: x / a"});
  CHECK_THAT(read_with(reader, "Tickets,\na,x\n", Purpose::prediction).notes.at(0).message,
             ContainsSubstring("`skip_lines`"));
}

TEST_CASE("any table that a CSV writer produces gives each row's text in order, or is refused") {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto reader = build<DatasetReader>("{" + classifier_reader("csv") + "}", store);
  const Strings parts = {"a", "b c", "text", "label", " ", ",", ";", "\t", "|", "\"", "\n", "\r\n", "é", "{", "#", "."};
  int tables = 0;
  int refused = 0;
  check_property(
      [&] {
        const CsvWriter writer{*rc::gen::elementOf(std::string(",;\t|")), *between(0, 3) == 0,
                               *rc::gen::elementOf(Strings{"\n", "\r\n"})};
        Strings header = {"id", "label", "Sent by"};
        header.resize(*between<size_t>(0, 3));
        const auto column = *between<size_t>(0, header.size());
        header.insert(header.begin() + static_cast<ptrdiff_t>(column), "text");

        std::string text = writer.line_for(header);
        Strings expected;
        for (int rows = *between(0, 5); rows > 0; --rows) {
          const auto cells = *rc::gen::container<Strings>(header.size(), text_from(parts, 0, *between<size_t>(0, 4)));
          text += writer.line_for(cells);
          expected.push_back(join(split_at_spaces(cells[column]), " "));
        }
        RC_LOG() << text;
        ++tables;
        try {
          const Dataset dataset = reader->read(TextFile::decode("data", text), Purpose::prediction, reporter);
          Strings texts = rows_of(dataset);
          for (std::string& row : texts) row.erase(0, row.find(' ') + 1);
          RC_ASSERT(texts == expected);
        } catch (const Error& error) {
          RC_ASSERT(error.diagnostics().front().code == Code::invalid_data);
          ++refused;
        }
      },
      20000);
  CHECK(refused * 20 < tables);
}

TEST_CASE("to predict, a line that `skip_lines` skips gets a note if it may be a row") {
  const std::string reader = classifier_reader("csv", "header: false, skip_lines: 1, text_column: 0, label_column: 1");
  CHECK(read_with(reader, "Title\na,x\nb,y\n", Purpose::prediction).notes.empty());
  CHECK(codes_of(read_with(reader, "a,x\nb,y\n", Purpose::prediction).notes) == Strings{"skipped-rows"});
}

}  // namespace trainer::test
