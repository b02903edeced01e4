#include "trainer/io/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <exception>
#include <memory>
#include <vector>

#include "trainer/io/unpack.h"

namespace trainer {
namespace {

constexpr size_t kChunkBytes = size_t{4} << 20U;

using Handle = std::unique_ptr<archive, decltype(&archive_free)>;

std::string cause_of(const Handle& handle) {
  const char* cause = archive_error_string(handle.get());
  return cause == nullptr ? "it is truncated" : cause;
}

/// Where libarchive's output goes. An exception is stored here, since it must not unwind through libarchive.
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

}  // namespace

void write_tar(const Path& file, const Files& members, const std::function<void()>& on_progress) {
  TarSink sink{AtomicFile(file)};
  const Handle tar(archive_write_new(), &archive_free);
  const auto check = [&](la_ssize_t status) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    if (status < ARCHIVE_WARN) {
      throw Error(Code::unwritable_file, fmt::format("cannot write `{}`: {}", file.string(), cause_of(tar)));
    }
  };
  check(archive_write_set_format_gnutar(tar.get()));
  check(archive_write_add_filter_gzip(tar.get()));
  // No compression: it would shrink weights by less than 10%, and take many times as long as writing them.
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
  sink.file.commit(on_progress);
}

Files read_tar(const Path& file) {
  const Blob content = Blob::read(file);
  Files members =
      is_packed(content.view()) ? unpack_all(file.string(), content.view(), Code::invalid_archive) : Files();
  if (members.empty() || members.contains("")) {
    throw Error(Diagnostic(Code::invalid_archive, "this is not a .tar.gz file").in(file.string()));
  }
  return members;
}

}  // namespace trainer
