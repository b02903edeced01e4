#pragma once

#include <string>

#include "trainer/base/reporter.h"
#include "trainer/io/text_file.h"
#include "trainer/io/unpack.h"

// A location is a path or a URL, perhaps of a compressed file. `ARCHIVE!MEMBER`, or AllenNLP's `(ARCHIVE)#MEMBER`,
// names a file in an archive; the member can be left out if there is only one.
namespace trainer {

/// Passes the unpacked bytes to `sink`.
void stream_location(const std::string& location, Reporter& reporter, const ByteSink& sink);

[[nodiscard]] TextFile read_text(const std::string& location, Reporter& reporter);

}  // namespace trainer
