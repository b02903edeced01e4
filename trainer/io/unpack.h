#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "trainer/base/diagnostic.h"
#include "trainer/io/files.h"

// Compressed files (gzip, bzip2, xz, zstd) and archives (tar, zip). No member's name is ever used as a path.
namespace trainer {

/// Receives the next chunk of bytes.
using ByteSink = std::function<void(std::string_view)>;

/// Whether `bytes` begin with the magic number of one of these formats.
[[nodiscard]] bool is_packed(std::string_view bytes);

/// Gives each regular member of `packed` to the sink that `open` returns for its name, or skips it if that is empty.
/// A compressed file that is not an archive has one member, named "". Throws `code` for a corrupt file, and for a
/// decompression bomb: content of more than both 256 MiB and 200 times the size of `packed`.
void unpack(const std::string& name, std::string_view packed, Code code,
            const std::function<ByteSink(const std::string& member)>& open);

/// All members, in memory.
[[nodiscard]] Files unpack_all(const std::string& name, std::string_view packed, Code code);

/// The members under `folder`, without that part of their names.
[[nodiscard]] Files files_under(const Files& members, const std::string& folder);

}  // namespace trainer
