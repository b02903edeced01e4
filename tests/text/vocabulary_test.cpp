#include "trainer/text/vocabulary.h"

#include "tests/support/scratch.h"

namespace trainer::test {

TEST_CASE("a vocabulary has AllenNLP's order and files") {
  VocabularyCounter counter;
  for (const char* word : {"b", "a\nz", "c", "c"}) counter.count("tokens", word, 1);
  counter.count("labels", "yes", 1);
  Vocabulary built;
  built.add_pretrained("pieces", {"x", "", "", "y"});
  counter.add_to(built);

  const Files files = built.to_files();
  CHECK(files.at("tokens.txt").view() == "@@UNKNOWN@@\nc\nb\na@@NEWLINE@@z\n");
  CHECK(files.at("labels.txt").view() == "yes\n");
  CHECK(files.at("non_padded_namespaces.txt").view() == "*labels\n*tags\npieces\n");

  for (const Vocabulary& vocabulary : {built, Vocabulary::from_files(files)}) {
    CHECK(vocabulary.words("tokens") == Strings{"@@PADDING@@", "@@UNKNOWN@@", "c", "b", "a\nz"});
    CHECK(vocabulary.id_of("tokens", "unseen") == 1);
    CHECK(vocabulary.id_of("labels", "yes") == 0);
    CHECK_FALSE(vocabulary.id_of("labels", "no"));
    CHECK(vocabulary.id_of("pieces", "y") == 3);
  }
}

}  // namespace trainer::test
