#pragma once

#include <string>

#include "trainer/base/reporter.h"
#include "trainer/io/text_stream.h"
#include "trainer/io/unpack.h"

// A location is a path or a URL, perhaps of a compressed file. `ARCHIVE!MEMBER`, or AllenNLP's `(ARCHIVE)#MEMBER`,
// names a file in an archive; the member can be left out if there is only one. `-` is standard input.
namespace trainer {

inline constexpr const char* kStandardInput = "-";

/// Whether `location` can be read only once. This downloads a URL into the cache.
[[nodiscard]] bool is_pipe(const std::string& location, Reporter& reporter);

/// Passes the unpacked bytes to `sink`.
void stream_location(const std::string& location, Reporter& reporter, const ByteSink& sink);

/// A plain file or a pipe is read lazily. A compressed file or an archive is first unpacked in memory, since its
/// checksum comes at the end. A Parquet file gives JSON lines.
/// With `before_waiting`, standard input is marked as live, and the function is called before each read that would
/// block.
[[nodiscard]] TextStream open_text(const std::string& location, Reporter& reporter,
                                   const std::optional<std::string>& encoding = std::nullopt,
                                   const std::function<void()>& before_waiting = {});

}  // namespace trainer
