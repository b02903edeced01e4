#include "trainer/io/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <memory>
#include <vector>

namespace trainer {
namespace {

using namespace std::string_view_literals;

constexpr size_t kUnpackedAtOnce = size_t{1} << 20U;
constexpr std::string_view kGzipMagic = "\x1F\x8B";

/// Feeds libarchive from zlib, because libarchive does not verify gzip's checksum.
class GzipSource {
 public:
  explicit GzipSource(std::string_view packed) : rest_(packed) { inflateInit2(&stream_, MAX_WBITS + 16); }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;
  ~GzipSource() { inflateEnd(&stream_); }

  static la_ssize_t read(archive* reader, void* context, const void** data) {
    auto& self = *static_cast<GzipSource*>(context);
    *data = self.buffer_.data();
    self.stream_.next_out = self.buffer_.data();
    self.stream_.avail_out = kUnpackedAtOnce;
    while (self.stream_.avail_out > 0 && !self.finished_) {
      if (self.advance()) continue;
      archive_set_error(reader, EIO, "%s", self.stream_.msg == nullptr ? "it is truncated" : self.stream_.msg);
      return ARCHIVE_FATAL;
    }
    return static_cast<la_ssize_t>(kUnpackedAtOnce - self.stream_.avail_out);
  }

 private:
  bool advance() {
    const size_t offered = std::min(rest_.size(), kUnpackedAtOnce);
    stream_.next_in = reinterpret_cast<const Bytef*>(rest_.data());
    stream_.avail_in = static_cast<uInt>(offered);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    rest_.remove_prefix(offered - stream_.avail_in);
    if (status != Z_STREAM_END) return status == Z_OK;
    // Another gzip member may follow, as in concatenated files. Only zeros may follow the last.
    finished_ = rest_.find_first_not_of('\0') == std::string_view::npos;
    return inflateReset(&stream_) == Z_OK;
  }

  std::string_view rest_;
  z_stream stream_{};
  std::vector<Bytef> buffer_ = std::vector<Bytef>(kUnpackedAtOnce);
  bool finished_ = false;
};

/// libarchive gives names in the thread's locale, and no name at all if that locale cannot encode it.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before_ = uselocale(utf8_);
};

class Unpacker {
 public:
  Unpacker(const std::string& name, std::string_view packed, Code code)
      : name_(name), code_(code), limit_(std::max(size_t{256} << 20U, 200 * packed.size())) {
    archive* reader = reader_.get();
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip(reader);
    archive_read_support_format_empty(reader);
    archive_read_support_format_raw(reader);
    if (packed.starts_with(kGzipMagic)) {
      gzip_ = std::make_unique<GzipSource>(packed);
      check(archive_read_open(reader, gzip_.get(), nullptr, &GzipSource::read, nullptr));
    } else {
      archive_read_support_filter_bzip2(reader);
      archive_read_support_filter_xz(reader);
      archive_read_support_filter_zstd(reader);
      check(archive_read_open_memory(reader, packed.data(), packed.size()));
    }
  }

  void run(const std::function<ByteSink(const std::string&)>& open) {
    archive* reader = reader_.get();
    for (archive_entry* entry = nullptr; check(archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
      const char* member = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) != AE_IFREG) continue;
      if (member == nullptr) {
        throw Error(Diagnostic(code_, "the name of a file in the archive cannot be read").in(name_));
      }
      check_size(static_cast<size_t>(std::max<int64_t>(archive_entry_size(entry), 0)));
      const bool bare = archive_format(reader) == ARCHIVE_FORMAT_RAW;
      if (const ByteSink sink = open(bare ? "" : Path(member).lexically_normal().string())) copy_member(sink);
    }
    // Read to the end, where gzip's checksum is verified.
    for (const void* rest = nullptr; gzip_;) {
      const la_ssize_t count = check(GzipSource::read(reader, gzip_.get(), &rest));
      if (count == 0) break;
      check_size(unpacked_ += static_cast<size_t>(count));
    }
  }

 private:
  void copy_member(const ByteSink& sink) {
    while (const la_ssize_t count = archive_read_data(reader_.get(), chunk_.data(), chunk_.size())) {
      if (count < 0) check(ARCHIVE_FATAL);
      check_size(unpacked_ += static_cast<size_t>(count));
      sink({chunk_.data(), static_cast<size_t>(count)});
    }
  }

  void check_size(size_t size) const {
    if (size <= limit_) return;
    throw Error(Diagnostic(code_, "the file unpacks to more than both 256 MiB and 200 times its size")
                    .in(name_)
                    .with_help("if that is right, unpack it yourself"));
  }

  la_ssize_t check(la_ssize_t status) const {  // NOLINT(modernize-use-nodiscard)
    if (status >= 0 || status == ARCHIVE_WARN) return status;
    const char* cause = archive_error_string(reader_.get());
    throw Error(Diagnostic(code_, "the file is damaged, and cannot be unpacked")
                    .in(name_)
                    .with_note(cause == nullptr ? "it is truncated" : cause));
  }

  const std::string& name_;
  Code code_;
  size_t limit_;
  size_t unpacked_ = 0;
  std::vector<char> chunk_ = std::vector<char>(kUnpackedAtOnce);
  std::unique_ptr<GzipSource> gzip_;
  std::unique_ptr<archive, decltype(&archive_free)> reader_{archive_read_new(), &archive_free};
};

}  // namespace

bool is_packed(std::string_view bytes) {
  constexpr size_t kTarMagicOffset = 257;
  constexpr std::array kMagics = {kGzipMagic, "PK\x03\x04"sv, "PK\x05\x06"sv, "\xFD\x37zXZ"sv, "\x28\xB5\x2F\xFD"sv};
  const auto has_at = [&](size_t offset, std::string_view magic) {
    return bytes.size() > offset && bytes.substr(offset).starts_with(magic);
  };
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return has_at(0, magic); }) ||
         (has_at(0, "BZh") && (has_at(4, "1AY&SY") || has_at(4, "\x17rE8P\x90"))) ||
         has_at(kTarMagicOffset, "ustar\0"sv) || has_at(kTarMagicOffset, "ustar  \0"sv);
}

void unpack(const std::string& name, std::string_view packed, Code code,
            const std::function<ByteSink(const std::string&)>& open) {
  const Utf8Locale locale;
  Unpacker(name, packed, code).run(open);
}

Files unpack_all(const std::string& name, std::string_view packed, Code code) {
  std::map<std::string, std::string> contents;
  unpack(name, packed, code, [&](const std::string& member) {
    return [content = &(contents[member] = "")](std::string_view bytes) { *content += bytes; };
  });
  Files members;
  for (auto& [member, content] : contents) members[member] = Blob(std::move(content));
  return members;
}

Files files_under(const Files& members, const std::string& folder) {
  Files files;
  for (const auto& [name, content] : members) {
    const bool is_inside = name.starts_with(folder + "/") && name.find("/../", folder.size()) == std::string::npos;
    if (is_inside) files[name.substr(folder.size() + 1)] = content;
  }
  return files;
}

}  // namespace trainer
