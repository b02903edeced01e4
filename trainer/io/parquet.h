#pragma once

#include "trainer/io/text_stream.h"

namespace trainer {

/// Whether `start`, the first bytes of a file, are those of a Parquet file.
[[nodiscard]] bool is_parquet(std::string_view start);

/// The file's rows as JSON lines, so that line N is row N. Loads the plugin `parquet`, and throws if it is not
/// installed. Also throws without `file`, as for a pipe, a compressed file or an archive. `name` is for messages.
[[nodiscard]] ByteSource open_parquet(const std::string& name, const std::optional<Path>& file);

}  // namespace trainer
