#include "trainer/io/location.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/io/cache.h"

namespace trainer {
namespace {

/// The file, and the member or "". A file whose own name has a `!` is taken as it is.
std::pair<std::string, std::string> split_location(const std::string& location) {
  if (file_exists(location)) return {location, ""};
  if (const size_t end = location.find(")#"); location.starts_with('(') && end != std::string::npos) {
    return {location.substr(1, end - 1), location.substr(end + 2)};
  }
  const size_t mark = location.rfind('!');
  if (mark == std::string::npos) return {location, ""};
  return {location.substr(0, mark), location.substr(mark + 1)};
}

bool is_macos_metadata(const std::string& member) {
  const std::string name = Path(member).filename();
  return member.starts_with("__MACOSX/") || name.starts_with("._") || name == ".DS_Store";
}

[[noreturn]] void fail_to_choose(const std::string& file, const std::string& wanted,
                                 const std::vector<std::string>& members) {
  if (members.empty()) throw Error(Diagnostic(Code::invalid_data, "the file is empty when unpacked").in(file));
  if (std::ranges::count(members, "[Content_Types].xml") + std::ranges::count(members, "mimetype") > 0) {
    throw Error(Diagnostic(Code::invalid_data, "the file is a workbook").in(file).with_help("export it as CSV"));
  }
  if (const ptrdiff_t copies = std::ranges::count(members, wanted); copies > 1) {
    throw Error(
        Diagnostic(Code::invalid_data, fmt::format("the archive has {} files named `{}`", copies, wanted)).in(file));
  }
  if (!wanted.empty()) {
    throw Error(Diagnostic(Code::unreadable_file, fmt::format("`{}` has no member `{}`", file, wanted))
                    .with_help(suggest(wanted, members, "members")));
  }
  throw Error(Diagnostic(Code::invalid_data, "the archive has " + counted(std::ssize(members), "file"))
                  .in(file)
                  .with_note(quote_all(members, 8))
                  .with_help(fmt::format("name one: `{}!{}`", file, members.front())));
}

/// A file or a pipe, read a chunk at a time.
class PlainSource {
 public:
  explicit PlainSource(Path file) : file_(std::move(file)), descriptor_(open_for_reading(file_)) {
    // Enough to tell a packed file by, unless a pipe has given a line of text already.
    constexpr size_t kSignatureBytes = 512;
    while (chunk_.size() < kSignatureBytes && chunk_.find('\n') == std::string::npos &&
           read_some(descriptor_, file_, chunk_)) {
    }
  }

  [[nodiscard]] std::string_view first_chunk() const { return chunk_; }

  std::string_view next() {
    if (std::exchange(is_first_, false)) return chunk_;
    chunk_.clear();
    read_some(descriptor_, file_, chunk_);
    return chunk_;
  }

  [[nodiscard]] Blob read_all() {
    if (std::error_code ignored; std::filesystem::is_regular_file(file_, ignored)) return Blob::read(file_);
    while (read_some(descriptor_, file_, chunk_)) {
    }
    return Blob(std::move(chunk_));
  }

 private:
  Path file_;
  Descriptor descriptor_;
  std::string chunk_;
  bool is_first_ = true;
};

/// The source of a plain file. A packed one is instead unpacked into `sink`, and has none.
ByteSource open_or_unpack(const std::string& location, Reporter& reporter, const ByteSink& sink) {
  const auto [file, member] = split_location(location);
  const std::string wanted = Path(member).lexically_normal();
  const auto source = std::make_shared<PlainSource>(cached_path(file, reporter));
  if (!is_packed(source->first_chunk())) {
    if (!wanted.empty()) throw Error(Code::unreadable_file, fmt::format("`{}` is not a tar or zip archive", file));
    return [source] { return source->next(); };
  }
  std::vector<std::string> members;
  unpack(file, source->read_all().view(), Code::invalid_data, [&](const std::string& name) {
    if (is_macos_metadata(name)) return ByteSink();
    members.push_back(name);
    const bool chosen = wanted.empty() ? members.size() == 1 : name == wanted;
    return chosen ? sink : ByteSink();
  });
  if (wanted.empty() ? members.size() != 1 : std::ranges::count(members, wanted) != 1) {
    fail_to_choose(file, wanted, members);
  }
  return {};
}

}  // namespace

void stream_location(const std::string& location, Reporter& reporter, const ByteSink& sink) {
  const ByteSource source = open_or_unpack(location, reporter, sink);
  if (!source) return;
  for (std::string_view chunk = source(); !chunk.empty(); chunk = source()) sink(chunk);
}

TextStream open_text(const std::string& location, Reporter& reporter, const std::optional<std::string>& encoding) {
  const auto unpacked = std::make_shared<std::string>();
  ByteSource source = open_or_unpack(location, reporter, [&](std::string_view more) { *unpacked += more; });
  if (!source) source = [unpacked, next = chunks_of(*unpacked)] { return next(); };
  TextStream stream(location, std::move(source), encoding);
  if (const Line* first = stream.peek(); first != nullptr && first->text.starts_with("version https://git-lfs")) {
    throw Error(
        Diagnostic(Code::invalid_data, "the file is a Git LFS pointer").in(location).with_help("run `git lfs pull`"));
  }
  return stream;
}

}  // namespace trainer
