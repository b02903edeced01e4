#include "trainer/io/text_stream.h"

#include "tests/data/reading.h"

namespace trainer::test {

TEST_CASE("a text is the same wherever its chunks end") {
  using std::string_literals::operator""s;
  const auto [encoding, bytes, text] = GENERATE(table<std::string, std::string, std::string>({
      {"utf-8", "ab é\r\n😀\r\r\nc\rd", "ab é\n😀\nc\nd"},
      {"windows-1252", "caf\xE9 \x93\x80\x94\r\n", "café “€”\n"},
      {"gbk", "abc\xD6\xD0\n\xCE\xC4", "abc中\n文"},
      {"shift_jis", "abcd\x95\x5C\n", "abcd表\n"},
      {"windows-1258", "abcde", "abcde"},
      {"windows-1252", "\xEF\xBB\xBF é", " é"},
      {"gbk", "\xFF\xFEz\0\r\0\n\0\x3D\xD8\0\xDE"s, "z\n😀"},
  }));
  for (size_t cut = 4; cut <= bytes.size(); ++cut) {
    CAPTURE(encoding, cut);
    const Strings chunks = {bytes.substr(0, cut), bytes.substr(cut), ""};
    size_t next = 0;
    CHECK(TextStream("file", [&] { return std::string_view(chunks.at(next++)); }, encoding).read_all().text == text);
  }
}

TEST_CASE("a line is returned before the next chunk is read") {
  int chunks = 0;
  TextStream endless("pipe", [&] {
    ++chunks;
    return std::string_view("a line\n");
  });
  for (int line = 1; line <= 3; ++line) {
    CHECK(endless.next().value().number == line);
    CHECK(chunks == line);
  }
}

TEST_CASE("a reader decodes with its `encoding`, and a decoding error suggests that option") {
  const Scratch scratch;
  const std::string file = scratch.write("data", "text,label\na,x\ncaf\xE9,\x80\n");
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto rows = [&](const std::string& options) {
    const auto reader = build<DatasetReader>("{" + classifier_reader("csv", options) + "}", store);
    return rows_of(reader->read_location(file, Purpose::supervision, reporter, {}));
  };
  CHECK(rows("encoding: 'cp1252'") == Strings{"2: x / a", "3: € / café"});
  for (const char* wrong : {"", "encoding: 'ascii'"}) {
    const Diagnostic error = error_from([&] { rows(wrong); });
    CHECK(error.span.line == 3);
    CHECK_THAT(error.help, ContainsSubstring("`encoding`"));
  }
  for (const char* unknown : {"encoding: 'klingon'", "encoding: 'utf-8//IGNORE'", "encoding: ''"}) {
    CHECK(error_from([&] { rows(unknown); }).code == Code::out_of_range);
  }
}

}  // namespace trainer::test
