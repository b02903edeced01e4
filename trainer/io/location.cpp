#include "trainer/io/location.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/io/cache.h"
#include "trainer/io/parquet.h"

namespace trainer {
namespace {

/// Returns the file, and the archive member or "". The path of an existing file is not split, even if it has a `!`.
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

bool is_regular(const Path& file) {
  std::error_code ignored;
  return file != kStandardInput && std::filesystem::is_regular_file(file, ignored);
}

/// A file or a pipe, read a chunk at a time.
class PlainSource {
 public:
  explicit PlainSource(Path file, std::function<void()> before_waiting = {})
      : file_(std::move(file)),
        descriptor_(file_ == kStandardInput ? Descriptor(dup(STDIN_FILENO)) : open_for_reading(file_)),
        before_waiting_(std::move(before_waiting)) {
    // Read enough for `is_packed` to see a magic number. Stop at a complete line, so that a live pipe does not block.
    constexpr size_t kSignatureBytes = 512;
    while (chunk_.size() < kSignatureBytes && chunk_.find('\n') == std::string::npos &&
           read_some(descriptor_, file_, chunk_)) {
    }
  }

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] std::string_view first_chunk() const { return chunk_; }

  std::string_view next() {
    if (std::exchange(is_first_, false)) return chunk_;
    pollfd input{.fd = descriptor_.get(), .events = POLLIN, .revents = 0};
    if (before_waiting_ && poll(&input, 1, 0) <= 0) before_waiting_();
    chunk_.clear();
    read_some(descriptor_, file_, chunk_);
    return chunk_;
  }

  [[nodiscard]] Blob read_all() {
    if (is_regular(file_)) return Blob::read(file_);
    while (read_some(descriptor_, file_, chunk_)) {
    }
    return Blob(std::move(chunk_));
  }

 private:
  Path file_;
  Descriptor descriptor_;
  std::function<void()> before_waiting_;
  std::string chunk_;
  bool is_first_ = true;
};

ByteSource bytes_from(const std::shared_ptr<PlainSource>& source) {
  return [source] { return source->next(); };
}

/// Opens a plain file. A compressed file or an archive is instead unpacked into `sink`, and the result is null.
std::shared_ptr<PlainSource> open_or_unpack(const std::string& location, Reporter& reporter, const ByteSink& sink,
                                            const std::function<void()>& before_waiting = {}) {
  const auto [file, member] = split_location(location);
  const std::string wanted = Path(member).lexically_normal();
  auto source = std::make_shared<PlainSource>(cached_path(file, reporter), before_waiting);
  if (!is_packed(source->first_chunk())) {
    if (!wanted.empty()) throw Error(Code::unreadable_file, fmt::format("`{}` is not a tar or zip archive", file));
    return source;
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

bool is_pipe(const std::string& location, Reporter& reporter) {
  return !is_regular(cached_path(split_location(location).first, reporter));
}

void stream_location(const std::string& location, Reporter& reporter, const ByteSink& sink) {
  const auto source = open_or_unpack(location, reporter, sink);
  if (!source) return;
  for (std::string_view chunk = source->next(); !chunk.empty(); chunk = source->next()) sink(chunk);
}

TextStream open_text(const std::string& location, Reporter& reporter, const std::optional<std::string>& encoding,
                     const std::function<void()>& before_waiting) {
  const bool is_input = location == kStandardInput;
  const std::string name = is_input ? "<stdin>" : location;
  const auto unpacked = std::make_shared<std::string>();
  const auto plain = open_or_unpack(
      location, reporter, [&](std::string_view more) { *unpacked += more; }, is_input ? before_waiting : nullptr);
  const bool is_file = plain && is_regular(plain->file());
  if (is_parquet(plain ? plain->first_chunk() : *unpacked)) {
    return {name, open_parquet(name, is_file ? std::optional(plain->file()) : std::nullopt), "UTF-8"};
  }
  const auto from_memory = [unpacked]() -> ByteSource {
    return [unpacked, next = chunks_of(*unpacked)] { return next(); };
  };
  TextStream stream(name, plain ? bytes_from(plain) : from_memory(), encoding);
  if (is_input && before_waiting) stream.mark_as_live();
  if (!plain) stream.allow_reopening(from_memory);
  if (is_file) {
    stream.allow_reopening([file = plain->file()] { return bytes_from(std::make_shared<PlainSource>(file)); });
  }
  if (const Line* first = stream.peek(); first != nullptr && first->text.starts_with("version https://git-lfs")) {
    throw Error(
        Diagnostic(Code::invalid_data, "the file is a Git LFS pointer").in(location).with_help("run `git lfs pull`"));
  }
  return stream;
}

}  // namespace trainer
