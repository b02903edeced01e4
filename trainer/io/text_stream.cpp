#include "trainer/io/text_stream.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "trainer/io/unpack.h"

namespace trainer {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// Null if there is no such encoding. A suffix such as `//IGNORE` would make iconv drop bytes.
std::shared_ptr<void> converter_from(const std::string& encoding) {
  if (encoding.empty() || encoding.find('/') != std::string::npos) return nullptr;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : std::shared_ptr<void>(converter, &iconv_close);
}

std::string encoding_for(std::string_view start, const std::optional<std::string>& given) {
  constexpr std::array kMarks = {std::pair(kUtf8Mark, "UTF-8"), std::pair("\xFF\xFE\0\0"sv, "UTF-32LE"),
                                 std::pair("\xFF\xFE"sv, "UTF-16LE"), std::pair("\xFE\xFF"sv, "UTF-16BE")};
  for (const auto& [mark, encoding] : kMarks) {
    if (start.starts_with(mark)) return encoding;
  }
  if (given) return *given;
  // UTF-8 text has no NUL bytes. NULs at only even or only odd offsets indicate UTF-16 without a byte-order mark.
  std::array<size_t, 2> zeros{};
  start = start.substr(0, 64);
  for (size_t i = 0; i < start.size(); ++i) zeros.at(i % 2) += start[i] == '\0' ? 1 : 0;
  if (std::ranges::min(zeros) > 0 || std::ranges::max(zeros) * 4 <= start.size()) return "UTF-8";
  return zeros[0] == 0 ? "UTF-16LE" : "UTF-16BE";
}

}  // namespace

ByteSource chunks_of(std::string_view bytes) {
  return [bytes]() mutable {
    const std::string_view chunk = bytes.substr(0, size_t{1} << 16U);
    bytes.remove_prefix(chunk.size());
    return chunk;
  };
}

bool is_known_encoding(const std::string& name) { return converter_from(name) != nullptr; }

TextStream::TextStream(std::string name, ByteSource source, const std::optional<std::string>& encoding)
    : name_(std::move(name)),
      source_(std::move(source)),
      undecoded_(source_()),
      encoding_(encoding_for(undecoded_, encoding)),
      converter_(converter_from(encoding_)),
      is_packed_(is_packed(undecoded_)) {
  if (!converter_) throw Error(Code::invalid_data, fmt::format("iconv has no encoding `{}`", encoding_));
  decode_more();
}

std::optional<TextStream> TextStream::reopened() const {
  return reopen_ ? std::optional(TextStream(name_, reopen_(), encoding_)) : std::nullopt;
}

void TextStream::decode_more() {
  std::string text(4 * undecoded_.size(), '\0');
  char* input = undecoded_.data();
  char* output = text.data();
  size_t input_left = undecoded_.size();
  size_t output_left = text.size();
  // At the end, a null input flushes a letter that the converter holds back for a combining mark.
  if (exhausted_) output = text.assign(output_left = 16, '\0').data();
  const size_t result = iconv(converter_.get(), exhausted_ ? nullptr : &input, &input_left, &output, &output_left);
  const bool is_invalid = result == SIZE_MAX && errno == EILSEQ;
  undecoded_.erase(0, undecoded_.size() - input_left);
  text.resize(text.size() - output_left);

  const size_t nul = text.find('\0');
  split_lines(std::string_view(text).substr(0, nul));
  if (nul != std::string::npos) undecoded_.assign(1, '\0');
  const bool has_failed = is_invalid || nul != std::string::npos || (exhausted_ && !undecoded_.empty());
  if (!has_failed && !exhausted_) return;
  for (; carriage_returns_ > 0; --carriage_returns_) end_line(true);
  if (has_failed) {
    failure_ = diagnose_bad_byte();
  } else if (!open_line_.text.empty()) {
    end_line(false);
  }
}

void TextStream::split_lines(std::string_view text) {
  for (const char character : text) {
    if (character == '\r') {
      ++carriage_returns_;
      continue;
    }
    // A CRLF that passes through Windows' text mode once more gets a second CR.
    if (character == '\n') carriage_returns_ = std::max(carriage_returns_ - 2, 0) + 1;
    for (; carriage_returns_ > 0; --carriage_returns_) end_line(true);
    if (character == '\n') continue;
    open_line_.text += character;
    if (open_line_.text.size() > kLongestLine) end_line(false);
  }
}

void TextStream::end_line(bool has_end) {
  Line& line = lines_.emplace_back(std::exchange(open_line_, {"", open_line_.number + (has_end ? 1 : 0)}));
  line.has_end = has_end;
  // Concatenated files have a byte-order mark at the start of other lines too.
  while (line.text.starts_with(kUtf8Mark)) line.text.erase(0, kUtf8Mark.size());
}

Diagnostic TextStream::diagnose_bad_byte() const {
  const auto byte = static_cast<unsigned char>(undecoded_.front());
  const char* help = "give the reader the file's `encoding`, such as 'windows-1252' or 'gbk', or save it as UTF-8";
  if (byte == 0) help = "remove its NUL bytes, or give the reader the file's `encoding`";
  return Diagnostic(Code::invalid_data, fmt::format("the file is not {} text: byte 0x{:02X}", encoding_, byte))
      .in(name_, open_line_.number)
      .with_help(is_packed_ ? "it is a nested archive or compressed twice; unpack it first" : help);
}

const Line* TextStream::peek(size_t ahead) {
  while (ahead >= lines_.size()) {
    if (failure_) throw Error(*failure_);
    if (exhausted_) return nullptr;
    const std::string_view more = source_();
    exhausted_ = more.empty();
    undecoded_ += more;
    decode_more();
  }
  return &lines_[ahead];
}

std::optional<Line> TextStream::next_piece() {
  if (peek() == nullptr) return std::nullopt;
  Line line = std::move(lines_.front());
  lines_.pop_front();
  return line;
}

std::optional<Line> TextStream::next() {
  std::optional<Line> line = next_piece();
  if (!line) return line;
  // The first piece of an overlong line may have lost a byte-order mark.
  const bool continues = !line->has_end && peek() != nullptr;
  check_line_length(continues ? kLongestLine + 1 : line->text.size(), name_, line->number);
  return line;
}

void TextStream::for_each_line(const std::function<void(std::string_view, int)>& visit) {
  while (const std::optional<Line> line = next()) visit(line->text, line->number);
}

TextFile TextStream::read_all() {
  TextFile file{name_, ""};
  while (const std::optional<Line> line = next()) file.text.append(line->text).append(line->has_end ? "\n" : "");
  return file;
}

}  // namespace trainer
