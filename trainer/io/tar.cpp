#include "trainer/io/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <ctime>
#include <exception>
#include <format>
#include <memory>
#include <vector>

#include "registry/diagnostic.h"

namespace trainer {
namespace {

constexpr size_t kChunkBytes = size_t{4} << 20U;

using Handle = std::unique_ptr<archive, decltype(&archive_free)>;

std::string cause_of(const Handle& handle) {
  const char* cause = archive_error_string(handle.get());
  return cause == nullptr ? "it is cut short" : cause;
}

/// Where libarchive's output goes. An exception waits here, since it must not pass through C.
struct TarSink {
  AtomicFile file;
  std::exception_ptr failure = nullptr;

  static la_ssize_t write(archive* /*archive*/, void* context, const void* data, size_t size) {
    auto& self = *static_cast<TarSink*>(context);
    try {
      self.file.write({static_cast<const char*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      self.failure = std::current_exception();
      return -1;
    }
  }
};

/// Where libarchive's input comes from. zlib unpacks it, because libarchive does not verify gzip's checksum.
struct TarSource {
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file;
  std::vector<char> buffer = std::vector<char>(kChunkBytes);

  explicit TarSource(const Path& path) : file(gzopen(path.c_str(), "rbe"), &gzclose) {}

  static la_ssize_t read(archive* tar, void* context, const void** data) {
    auto& self = *static_cast<TarSource*>(context);
    *data = self.buffer.data();
    const int count = gzread(self.file.get(), self.buffer.data(), static_cast<unsigned>(self.buffer.size()));
    int status = Z_OK;
    const char* cause = gzerror(self.file.get(), &status);
    if (count >= 0 && status == Z_OK) return count;
    archive_set_error(tar, EIO, "%s", cause == nullptr ? "it cannot be opened" : cause);
    return ARCHIVE_FATAL;
  }
};

}  // namespace

void write_tar(const Path& file, const Files& members, const std::function<void()>& on_progress) {
  TarSink sink{AtomicFile(file)};
  const Handle tar(archive_write_new(), &archive_free);
  const auto check = [&](la_ssize_t status) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    if (status < ARCHIVE_WARN) {
      throw Error(Code::unwritable_file, std::format("cannot write `{}`: {}", file.string(), cause_of(tar)));
    }
  };
  check(archive_write_set_format_gnutar(tar.get()));
  check(archive_write_add_filter_gzip(tar.get()));
  // Weights shrink by less than a tenth, at many times the cost of writing them.
  check(archive_write_set_filter_option(tar.get(), "gzip", "compression-level", "0"));
  check(archive_write_set_bytes_in_last_block(tar.get(), 1));
  check(archive_write_open(tar.get(), &sink, nullptr, &TarSink::write, nullptr));
  for (const auto& [name, content] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), &archive_entry_free);
    const std::string_view bytes = content.view();
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    check(archive_write_header(tar.get(), entry.get()));
    for (size_t done = 0; done < bytes.size(); done += kChunkBytes) {
      check(archive_write_data(tar.get(), &bytes[done], std::min(kChunkBytes, bytes.size() - done)));
      on_progress();
    }
  }
  check(archive_write_close(tar.get()));
  sink.file.commit();
}

Files read_tar(const Path& file) {
  const size_t packed_size = Blob::read(file).view().size();
  TarSource source(file);
  const Handle tar(archive_read_new(), &archive_free);
  const auto check = [&](la_ssize_t status) {
    if (status >= 0 || status == ARCHIVE_WARN) return status;
    throw Error(Diagnostic(Code::invalid_archive, "this is not a whole .tar.gz file")
                    .in(file.string())
                    .with_note(cause_of(tar)));
  };
  archive_read_support_format_tar(tar.get());
  check(archive_read_open(tar.get(), &source, nullptr, &TarSource::read, nullptr));

  Files members;
  std::vector<char> chunk(kChunkBytes);
  for (archive_entry* entry = nullptr; check(archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || name == nullptr) continue;
    std::string bytes;
    bytes.reserve(std::min(static_cast<size_t>(archive_entry_size(entry)), 2 * packed_size));
    while (const la_ssize_t count = check(archive_read_data(tar.get(), chunk.data(), chunk.size()))) {
      if (count < 0) check(ARCHIVE_FATAL);
      bytes.append(chunk.data(), static_cast<size_t>(count));
    }
    members[Path(name).lexically_normal().string()] = Blob(std::move(bytes));
  }
  // The checksum comes last.
  for (const void* rest = nullptr; check(TarSource::read(tar.get(), &source, &rest)) > 0;) {
  }
  return members;
}

}  // namespace trainer
