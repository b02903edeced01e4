#include "tests/support/scratch.h"
#include "trainer/io/tar.h"
#include "trainer/io/text_file.h"

namespace trainer::test {

using std::string_literals::operator""s;

TEST_CASE("a file that is not committed leaves the old one intact") {
  const Scratch scratch;
  const std::string file = scratch.write("file", "old");
  AtomicFile(file).write("new");
  CHECK(text_of(file) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a full disk is an error that names the file") {
  const Diagnostic error = error_from([] { write_tar("/dev/full", {{"a", Blob("b")}}); });
  CHECK(error.code == Code::unwritable_file);
  CHECK(error.message == "cannot write `/dev/full`: No space left on device");
}

TEST_CASE("text is read from each usual encoding and line ending") {
  const std::string bytes = GENERATE("é\n😀"s, "\xEF\xBB\xBFé\r\n😀"s, "é\r😀"s, "é\r\r\n😀"s, "é\n\xEF\xBB\xBF😀"s,
                                     "\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"s, "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\0"s);
  const Scratch scratch;
  CHECK(TextFile::read(scratch.write("file", bytes)).text == "é\n😀");
}

TEST_CASE("text that is not UTF-8 is refused, with its line") {
  const Scratch scratch;
  const Diagnostic error = error_from([&] { std::ignore = TextFile::read(scratch.write("file", "a\nb\ncaf\xE9\n")); });
  CHECK(error.code == Code::invalid_data);
  CHECK(error.span.line == 3);
}

TEST_CASE("UTF-16 is detected without a byte-order mark, and a truncated character is refused") {
  CHECK(TextFile::decode("file", GENERATE("a\0,\0\xE9\0"s, "\0a\0,\0\xE9"s)).text == "a,é");
  for (const std::string& end : {"z"s, "\x3D\xD8z\0"s}) {
    CHECK(error_from([&] { std::ignore = TextFile::decode("file", "\xFF\xFEz\0\n\0"s + end); }).span.line == 2);
  }
}

TEST_CASE("a line may have 16 MiB, and no more") {
  const std::string text = "a\n" + std::string(size_t{16} << 20U, 'b');
  CHECK(TextFile::decode("file", text + "\r\n").text.size() == text.size() + 1);
  const Diagnostic error = error_from([&] { std::ignore = TextFile::decode("file", text + "b"); });
  CHECK(error.message == "the line is longer than 16 MiB");
  CHECK(error.span.line == 2);
}

TEST_CASE("a tar file keeps its members, and damage is noticed") {
  const Scratch scratch;
  write_tar(scratch / "a.tar.gz", {{"dir/é", Blob(std::string(100000, 'x'))}, {"empty", Blob("")}});
  const Files members = read_tar(scratch / "a.tar.gz");
  CHECK(members.at("dir/é").view() == std::string(100000, 'x'));
  CHECK(members.at("empty").view().empty());

  const std::string intact = text_of(scratch / "a.tar.gz");
  const std::string damaged =
      GENERATE_COPY(intact.substr(0, 50000), "not an archive"s, intact.substr(0, 50000) + "y" + intact.substr(50001));
  CHECK(error_from([&] { std::ignore = read_tar(scratch.write("b.tar.gz", damaged)); }).code == Code::invalid_archive);
}

}  // namespace trainer::test
