#include "trainer/io/location.h"

#include <archive.h>
#include <archive_entry.h>

#include "tests/support/http_server.h"
#include "tests/support/scratch.h"

namespace trainer::test {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

/// `format` and `filter` are libarchive's names. The format "raw" is a compressed file that is not an archive.
std::string packed_as(const std::string& format, const std::string& filter, const Members& members) {
  const std::unique_ptr<archive, decltype(&archive_free)> writer(archive_write_new(), &archive_free);
  REQUIRE(archive_write_set_format_by_name(writer.get(), format.c_str()) == ARCHIVE_OK);
  if (!filter.empty()) REQUIRE(archive_write_add_filter_by_name(writer.get(), filter.c_str()) == ARCHIVE_OK);
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  std::string bytes(1 << 16, '\0');
  size_t size = 0;
  REQUIRE(archive_write_open_memory(writer.get(), bytes.data(), bytes.size(), &size) == ARCHIVE_OK);
  for (const auto& [name, content] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), &archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_size(entry.get(), std::ssize(content));
    REQUIRE(archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK);
    REQUIRE(archive_write_data(writer.get(), content.data(), content.size()) == std::ssize(content));
  }
  REQUIRE(archive_write_close(writer.get()) == ARCHIVE_OK);
  return bytes.substr(0, size);
}

std::string compressed_by(const std::string& filter, const std::string& text) {
  return packed_as("raw", filter, {{"data", text}});
}

struct Locations : Scratch {
  RecordingReporter reporter;

  std::string text_at(const std::string& location) { return open_text(location, reporter).read_all().text; }
  Diagnostic failure_at(const std::string& location) {
    return error_from([&] { text_at(location); });
  }
};

}  // namespace

TEST_CASE_METHOD(Locations, "a compressed file is detected by its content, and read to its end") {
  const std::string filter = GENERATE("gzip", "bzip2", "xz", "zstd");
  CAPTURE(filter);
  CHECK(text_at(write("data.csv", compressed_by(filter, "\xEF\xBB\xBFz\r\n"))) == "z\n");
  CHECK(text_at(write("joined", compressed_by(filter, "a\n") + compressed_by(filter, "b\n"))) == "a\nb\n");
  CHECK(text_at(write("plain.gz", "BZh plain")) == "BZh plain");
}

TEST_CASE_METHOD(Locations, "a truncated or corrupt archive or compressed file is refused") {
  const auto [format, filter] = GENERATE(table<std::string, std::string>(
      {{"raw", "gzip"}, {"raw", "bzip2"}, {"raw", "xz"}, {"zip", ""}, {"ustar", "gzip"}}));
  std::string text;
  for (int row = 0; row < 3000; ++row) text += std::to_string(row) + "\n";
  const std::string intact = packed_as(format, filter, {{"data", text}});
  std::string changed = intact;
  ++changed[intact.size() / 2];
  for (const std::string& bytes : {intact.substr(0, intact.size() / 2), changed}) {
    CAPTURE(format, filter, bytes.size());
    const Diagnostic error = failure_at(write("data", bytes));
    CHECK(error.message == "the file is damaged, and cannot be unpacked");
    CHECK(error.span.file == *this / "data");
  }
}

TEST_CASE_METHOD(Locations, "a member of an archive must be named, unless it is the only one") {
  const auto [format, filter] =
      GENERATE(table<std::string, std::string>({{"zip", ""}, {"ustar", ""}, {"ustar", "gzip"}, {"gnutar", "xz"}}));
  const std::string file = write("two", packed_as(format, filter, {{"./set/train.csv", "a"}, {"set/dev.csv", "b"}}));
  CHECK(text_at(file + "!set/train.csv") == "a");
  CHECK(text_at("(" + file + ")#./set/dev.csv") == "b");
  CHECK(failure_at(file).help == "name one: `" + file + "!set/train.csv`");
  CHECK(failure_at(file + "!set/trian.csv").help == "did you mean `set/train.csv`?");
  CHECK(text_at(write("one", packed_as(format, filter, {{"__MACOSX/._a", "x"}, {"a", "b"}, {".DS_Store", "y"}}))) ==
        "b");
}

TEST_CASE_METHOD(Locations, "a member's name need not be ASCII") {
  std::string zip = packed_as("zip", "", {{"é.csv", "a"}, {"e.csv", "b"}});
  zip[7] = '\x08';  // The flag for a name in UTF-8, which most programs set.
  CHECK(text_at(write("data.zip", zip) + "!é.csv") == "a");
}

TEST_CASE_METHOD(Locations, "the error for a file that is not text says what it is") {
  const auto [bytes, member, cause] = GENERATE(table<std::string, std::string, std::string>({
      {packed_as("zip", "", {{"[Content_Types].xml", "a"}, {"xl/workbook.xml", "b"}}), "", "workbook"},
      {packed_as("ustar", "", {{"a", "old"}, {"a", "new"}}), "!a", "2 files named `a`"},
      {packed_as("zip", "", {{"a.gz", compressed_by("gzip", "a")}}), "", "nested archive or compressed twice"},
      {packed_as("zip", "", {}), "", "empty"},
      {compressed_by("gzip", ""), "", "empty"},
      {compressed_by("bzip2", ""), "", "empty"},
      {"plain", "!a", "not a tar or zip archive"},
      {"version https://git-lfs.github.com/spec/v1\nsize 12\n", "", "git lfs pull"},
      {std::string("a\0b,c\n", 6), "", "NUL"},
  }));
  CHECK_THAT(to_text(failure_at(write("data", bytes) + member)), ContainsSubstring(cause));
}

TEST_CASE_METHOD(Locations, "a file's own name may have an exclamation mark") {
  CHECK(text_at(write("a!b", "c")) == "c");
}

TEST_CASE_METHOD(Locations, "unpacking stops at its limit") {
  constexpr size_t kMebibyte = size_t{1} << 20U;
  const std::string part = compressed_by("zstd", std::string(kMebibyte, 'a'));
  std::string bytes;
  for (int i = 0; i < 400; ++i) bytes += part;
  size_t received = 0;
  const Diagnostic error = error_from([&] {
    stream_location(write("data", bytes), reporter, [&](std::string_view more) { received += more.size(); });
  });
  CHECK_THAT(error.message, ContainsSubstring("more than both 256 MiB and 200 times its size"));
  CHECK(received > 255 * kMebibyte);
  CHECK(received <= 256 * kMebibyte);
}

TEST_CASE_METHOD(Locations, "an archive at a URL is fetched once for all its members") {
  const std::string zip = packed_as("zip", "", {{"train", "a"}, {"dev", "b\n\xFF"}});
  const HttpServer server([&](const HttpRequest& request) {
    return request.target == "/set.zip?v=1" ? HttpReply{200, zip} : HttpReply{404};
  });
  const ScopedVariable cache("XDG_CACHE_HOME", path());
  const ScopedVariable direct("no_proxy", "127.0.0.1");
  const std::string url = server.url() + "/set.zip?v=1";
  CHECK(text_at(url + "!train") == "a");
  const Diagnostic error = failure_at(url + "!dev");
  CHECK(error.span.file == url + "!dev");
  CHECK(error.span.line == 2);
  CHECK(server.requests().size() == 1);
  CHECK(failure_at(server.url() + "/absent.zip!train").code == Code::download_failed);
}

}  // namespace trainer::test
