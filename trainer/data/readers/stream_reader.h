#pragma once

#include "trainer/data/readers/records.h"
#include "trainer/io/json_rows.h"

namespace trainer {

/// A reader that takes its input a line at a time. It looks ahead only to detect the file's dialect.
class StreamReader : public DatasetReader {
 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override = 0;

  void parse(const TextFile& file, Reading& reading) const final {
    TextStream stream(file);
    parse_stream(stream, reading);
  }
};

[[nodiscard]] std::vector<std::string> json_values(const Json& row, const std::vector<RecordKey>& keys);

/// Visits the rows of JSON lines or of a JSON array, and tells `reading` of empty lines.
void for_each_json_row(TextStream& stream, Reading& reading,
                       const std::function<void(const Json& row, int line)>& visit, bool exact_integers = true);

/// Visits the lines that have text, and tells `reading` of the others.
inline void for_each_text_line(TextStream& stream, Reading& reading,
                               const std::function<void(std::string_view text, int line)>& visit) {
  stream.for_each_line([&](std::string_view text, int line) {
    trimmed_label(text).empty() ? reading.skip_empty_line(line) : visit(text, line);
  });
}

}  // namespace trainer
