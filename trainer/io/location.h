#pragma once

#include <string>

#include "trainer/base/reporter.h"
#include "trainer/io/text_stream.h"
#include "trainer/io/unpack.h"

// A location is a path or a URL, perhaps of a compressed file. `ARCHIVE!MEMBER`, or AllenNLP's `(ARCHIVE)#MEMBER`,
// names a file in an archive; the member can be left out if there is only one. `-` is standard input.
namespace trainer {

inline constexpr const char* kStandardInput = "-";

/// Whether `location` can be read only once. A URL is downloaded to know.
[[nodiscard]] bool is_pipe(const std::string& location, Reporter& reporter);

/// Passes the unpacked bytes to `sink`.
void stream_location(const std::string& location, Reporter& reporter, const ByteSink& sink);

/// A plain file or a pipe is read as its lines are taken. A packed one is first unpacked in memory, since only its end
/// shows that it is intact. A Parquet file gives JSON lines.
/// With `before_waiting`, standard input is a live stream, and calls it whenever no more bytes have arrived.
[[nodiscard]] TextStream open_text(const std::string& location, Reporter& reporter,
                                   const std::optional<std::string>& encoding = std::nullopt,
                                   const std::function<void()>& before_waiting = {});

}  // namespace trainer
