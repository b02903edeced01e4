#pragma once

#include "trainer/io/text_stream.h"

namespace trainer {

/// Whether a file that begins so is in the Parquet format.
[[nodiscard]] bool is_parquet(std::string_view start);

/// Its rows as JSON lines, so that line N is row N. This loads the plugin `parquet`. `file` is absent for a pipe or a
/// packed file, which is an error, as is the lack of the plugin. `name` is for messages.
[[nodiscard]] ByteSource open_parquet(const std::string& name, const std::optional<Path>& file);

}  // namespace trainer
