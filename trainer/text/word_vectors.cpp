#include "trainer/text/word_vectors.h"

#include "registry/regex.h"
#include "trainer/io/location.h"

namespace trainer {

void for_each_word_vector(const std::string& location, Reporter& reporter,
                          const std::function<void(std::string_view, std::string_view, int)>& visit) {
  constexpr int kLinesPerReport = 20000;
  static const Regex size_line(R"(^\d+( \d+)?$)");
  int number = 0;
  const auto take = [&](std::string_view line) {
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (number % kLinesPerReport == 0) {
      reporter.progress({"word vectors", number, 0, static_cast<double>(number), "rows"});
    }
    if (line.empty() || (number == 1 && size_line.matches(line))) return;
    const size_t gap = std::min(line.find_first_of(" \t"), line.size());
    visit(line.substr(0, gap), trimmed(line.substr(gap)), number);
  };
  std::string partial;
  stream_location(location, reporter, [&](std::string_view bytes) {
    for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      take(partial += bytes.substr(0, end));
      partial.clear();
      bytes.remove_prefix(end + 1);
    }
    check_line_length(partial.size() + bytes.size(), location, number + 1);
    partial += bytes;
  });
  take(partial);
}

}  // namespace trainer
