#include "trainer/experiment/archive.h"

#include "tests/fuzz/files.h"
#include "trainer/io/tar.h"
#include "trainer/text/vocabulary.h"
#include "trainer/text/word_vectors.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  Files members = files_in(bytes);
  if (const auto vectors = members.find("vectors"); vectors != members.end()) {
    Silent reporter;
    write_file(memory_file(), vectors->second.view());
    for_each_word_vector(memory_file(), reporter, [](std::string_view word, std::string_view /*numbers*/, int line) {
      expect(line >= 1 && word.find_first_of(" \n") == std::string_view::npos, "a word has a line, and no space");
    });
  }
  write_tar(memory_file(), members);
  const Vocabulary vocabulary = Vocabulary::from_files(Archive::read(memory_file()).vocabulary, {});
  expect(Vocabulary::from_files(vocabulary.to_files(), {}).namespaces() == vocabulary.namespaces(),
         "namespaces survive being written and read");
}

}  // namespace trainer::fuzz
