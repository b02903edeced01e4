#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "trainer/io/text_file.h"

namespace trainer {

/// Returns the next bytes, which stay valid until it is called again, or nothing at the end.
using ByteSource = std::function<std::string_view()>;

/// Gives `bytes` in chunks. They must outlive it.
[[nodiscard]] ByteSource chunks_of(std::string_view bytes);

/// Whether iconv has an encoding of this name.
[[nodiscard]] bool is_known_encoding(const std::string& name);

struct Line {
  std::string text;     ///< UTF-8, without the line ending.
  int number = 0;       ///< From 1.
  bool has_end = true;  ///< False at the end of the input, and for all pieces of an overlong line but the last.
};

/// The lines of a text, decoded lazily. Bytes that cannot be decoded throw `invalid-data`, with the line number.
class TextStream {
 public:
  /// A byte-order mark takes precedence over `encoding`. Without either, the text is UTF-8 or UTF-16.
  TextStream(std::string name, ByteSource source, const std::optional<std::string>& encoding = std::nullopt);
  /// `file` must outlive the stream.
  explicit TextStream(const TextFile& file) : TextStream(file.name, chunks_of(file.text), "UTF-8") {}

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Whether the input is interactive: each line needs its output before the next arrives, so a reader must not look
  /// far ahead.
  [[nodiscard]] bool is_live() const { return is_live_; }
  void mark_as_live() { is_live_ = true; }
  /// A second stream from the start of the text, if it can be read twice. Unlike `peek`, this keeps no lines in memory.
  [[nodiscard]] std::optional<TextStream> reopened() const;
  void allow_reopening(std::function<ByteSource()> reopen) { reopen_ = std::move(reopen); }

  /// Consumes the next line. Throws `invalid-data` if it is longer than 16 MiB.
  [[nodiscard]] std::optional<Line> next();
  /// The same, but an overlong line comes in pieces.
  [[nodiscard]] std::optional<Line> next_piece();
  /// What `next_piece` will give after `ahead` other calls, or null. It stays valid until it is consumed.
  [[nodiscard]] const Line* peek(size_t ahead = 0);

  /// Consumes all lines, and calls `visit(text, number)` for each.
  void for_each_line(const std::function<void(std::string_view, int)>& visit);
  [[nodiscard]] TextFile read_all();

 private:
  void decode_more();
  void split_lines(std::string_view text);
  void end_line(bool has_end);
  [[nodiscard]] Diagnostic diagnose_bad_byte() const;

  std::string name_;
  ByteSource source_;
  std::string undecoded_;
  std::string encoding_;
  std::shared_ptr<void> converter_;
  std::optional<Diagnostic> failure_;  ///< Thrown once the lines before it have been consumed.
  std::function<ByteSource()> reopen_;
  bool is_live_ = false;
  bool is_packed_ = false;
  bool exhausted_ = false;
  Line open_line_{.text = {}, .number = 1};
  int carriage_returns_ = 0;  ///< Pending CRs, which may still turn out to be part of a CRLF.
  std::deque<Line> lines_;
};

}  // namespace trainer
