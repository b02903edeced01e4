#include "tests/data/reading.h"

#include <fmt/format.h>

namespace trainer::test {
namespace {

constexpr const char* kConllReader = "type: 'conll'";

std::string conllu_row(const std::string& id, const std::string& form, const std::string& tag) {
  return fmt::format("{}\t{}\tlemma\t{}\t_\t_\t0\troot\t_\tSpaceAfter=No\n", id, form, tag);
}

}  // namespace

TEST_CASE("a CoNLL file gives the clean file's sentences, however it was saved") {
  const auto [text, first, second] = GENERATE(table<std::string, int, int>({
      {"#a\tB-x\n\"\tO\n\n#\tO\n", 1, 4},
      {"\xEF\xBB\xBF#a B-x\r\n\"   O \r\n\r\n# O", 1, 4},
      {"#a B-x\r\r\n\" O\r\r\n\r\r\n# O\r\r\n", 1, 4},
      {"\n#a\t B-x\u00A0\n\"\tO\t\n\t\n \n#\tO\n\n", 2, 6},
      {"-DOCSTART- O\n\n# text = #a \"\n#a N B-x\n\" \" O\n-DOCSTART- O\n# # O\n", 4, 7},
      {"Word\tTag\n#a\tB-x\n\"\tO\nWord\tTag\n#\tO\n", 2, 5},
      {"id\tNER\tToken\tPOS\n1\tB-x\t#a\tN\n2\tO\t\"\tP\n\n1\tO\t#\tP\n", 2, 5},
      {"word\ttag\n#a\tB-x\n\"\"\"\"\tO\n\t\n#\tO\n", 2, 5},
      {"\"#a\",\"B-x\"\n\"\"\"\",\"O\"\n,\n\"#\",\"O\"\n", 1, 4},
      {"word;label\n#a;B-x\n\";O\n;\n#;O\n", 2, 5},
  }));
  CAPTURE(text);
  CHECK(rows_from(kConllReader, text) ==
        Strings{fmt::format("{}: B-x O / #a \"", first), fmt::format("{}: O / #", second)});
}

TEST_CASE("CoNLL-U's comments, ranges and empty nodes are not tokens") {
  const std::string text = "# newdoc\n# text = im 5 000\n" + conllu_row("1-2", "im", "_") +
                           conllu_row("1", "in", "ADP") + conllu_row("2", "dem", "DET") +
                           conllu_row("2.1", "ist", "AUX") + conllu_row("3", "5 000", "NUM") + "\n#note\n" +
                           conllu_row("1", "#", "SYM") + conllu_row("1", "\"", "PUNCT");
  const auto [dataset, notes] = read_with(kConllReader, text);
  CHECK(rows_of(dataset) == Strings{"4: ADP DET NUM / in dem 5 000", "10: SYM / #", "11: PUNCT / \""});
  CHECK(dataset.lengths("tokens") == std::vector{3, 1, 1});
  CHECK(rows_from("type: 'conll', token_column: 2, label_column: -3", text).at(1) == "10: root / lemma");
}

TEST_CASE("tags are converted from IOB1 or BIO") {
  const auto [scheme, tags] = GENERATE(table<std::string, std::string>({
      {"BIO", "B-x I-x I-x B-x O B-y B-x"},
      {"BIOUL", "B-x I-x L-x U-x O U-y U-x"},
      {"IOB1", "I-x I-x I-x B-x O I-y I-x"},
  }));
  CHECK(rows_from("type: 'conll', convert_to_coding_scheme: '" + scheme + "'",
                  "a I-x\nb I-x\nc I-x\nd B-x\ne O\nf B-y\ng I-x\n") == Strings{"1: " + tags + " / a b c d e f g"});
}

TEST_CASE("conll2003 picks and converts its columns") {
  const auto [options, row] = GENERATE(table<std::string, std::string>({
      {"", "I-PER O / Ann ran"},
      {"tag_label: 'pos', coding_scheme: 'BIOUL'", "NNP VBD / Ann ran"},
      {"coding_scheme: 'IOB1'", "I-PER O / Ann ran"},
      {"coding_scheme: 'BIOUL', feature_labels: ['chunk', 'pos']", "U-NP U-VP / NNP VBD / U-PER O / Ann ran"},
      {"tag_label: 'chunk', convert_to_coding_scheme: 'BIO'", "B-NP B-VP / Ann ran"},
  }));
  CHECK(rows_from("type: 'conll2003', " + options, "-DOCSTART- -X- -X- O\n\nAnn NNP I-NP I-PER\nran VBD I-VP O\n") ==
        Strings{"3: " + row});
}

TEST_CASE("sequence_tagging splits each word at its last delimiter") {
  CHECK(rows_from("type: 'sequence_tagging'", "a###X\t####Y \n\u00A0\nb###c###Z\n") ==
        Strings{"1: X Y / a #", "3: Z / b###c"});
  const std::string reader = "type: 'sequence_tagging', word_tag_delimiter: '/', token_delimiter: '|'";
  const Dataset dataset = read_with(reader, "New York/ N| 1/2/C|\n").dataset;
  CHECK(rows_of(dataset) == Strings{"1: N C / New York 1/2"});
  CHECK(dataset.lengths("tokens") == std::vector{2});
  CHECK(rows_from(reader, "a/N|1/2/C\nhalf|1/2\n", Purpose::prediction) == Strings{"1: a 1/2", "2: half 1/2"});
}

TEST_CASE("a tagging reader predicts on sentences, tokens and untagged columns") {
  const std::string reader = "type: '" + std::string(GENERATE("conll", "conll2003", "sequence_tagging")) + "'";
  CHECK(rows_from(reader, "{\"sentence\": \"It's here.\"}\n{\"tokens\": [\"It's\", \"here.\"]}", Purpose::prediction) ==
        Strings{"1: It 's here .", "2: It's here."});
  CHECK(rows_from(reader, "a\n\nb\n", Purpose::prediction) == Strings{"1: a", "3: b"});
}

TEST_CASE("a tagged file that is wrong or ambiguous is reported with its line and cause") {
  const auto [reader, text, line, cause] = GENERATE(table<std::string, std::string, int, std::string>({
      {"'conll'", "a O\nNew York B-x\nb O\n", 2, "3 columns, and the others have 2"},
      {"'conll'", "My tagged data\na\tO\nb\tO\n", 1, "1 column, and the others have 2"},
      {"'conll'", "a\tO\nb\t\nc\tO\n", 2, "1 column"},
      {"'conll'", "a\tO\n\tO\nc\tO\n", 2, "column 0 is empty"},
      {"'conll'", "a\tO\nb\t\u00A0\n", 2, "the tag is empty"},
      {"'conll'", "a,O\n,,O\nb,O\n", 2, "3 columns"},
      {"'conll'", "a\nb\n", 1, "the tokens and the tags are in the same column"},
      {"'conll'", "0 a O\n\n0 b O\n1 c O\n", 3, "numbers the rows"},
      {"'conll', label_column: 2", "a O\n", 1, "no column 2"},
      {"'conll', convert_to_coding_scheme: 'BIO'", "a O\nb S-x\n", 2, "`S-x`"},
      {"'conll2003'", "a O\n", 1, "CoNLL-2003 has 4"},
      {"'conll2003'", "word ner pos chunk\na O N O\n", 0, "not CoNLL-2003's"},
      {"'sequence_tagging'", "a###X\nb###X c\n", 2, "`c` has no tag"},
      {"'sequence_tagging'", "a### b###X\n", 1, "`a###` has no tag"},
      {"'sequence_tagging'", "New ###X\n", 1, "`New` has no tag"},
      {"'sequence_tagging'", "a###X ###Y\n", 1, "`###Y` has no word"},
      {"'sequence_tagging'", "a###X\nb###X;c###Y\n", 2, "several tags"},
      {"'sequence_tagging', token_delimiter: '\\t'", "b###X c###Y\n", 1, "several tags"},
  }));
  check_refused("type: " + reader, text, line, cause);
}

TEST_CASE("WNUT-17 has its published sentences, and a token for each row") {
  const auto [name, sentences] = GENERATE(table<std::string, size_t>({{"train", 3394}, {"dev", 1009}, {"test", 1287}}));
  const std::string text = text_of(test_data() / "data/wnut17" / (name + ".conll"));
  const Dataset dataset = read_with(kConllReader, text).dataset;
  CHECK(dataset.size() == sentences);
  CHECK(std::ssize(dataset.columns().at("tags").values) ==
        std::ranges::count_if(split(text, '\n'), [](const std::string& line) { return !trimmed(line).empty(); }));
}

TEST_CASE("a token table's sentence column separates the sentences") {
  const auto [options, text] = GENERATE(table<std::string, std::string>({
      {"", "sentence_id,words,labels\n0,Ada,B-x\n0,left,O\n1,Bob,B-x\n2,\",\",O\n"},
      {"", "Sentence #,Word,POS,Tag\nSentence: 1,Ada,N,B-x\n,left,V,O\nSentence: 2,Bob,N,B-x\nSentence: 3,\",\",P,O\n"},
      {"", "token;tag;sent\nAda;B-x;7\nleft;O;\nBob;B-x;8\n,;O;9\n"},
      {"", "doc_id\tsentence_id\ttoken\tner\na\t1\tAda\tB-x\na\t1\tleft\tO\nb\t1\tBob\tB-x\nb\t2\t,\tO\n"},
      {"sentence_column: 0", "\ns1 Ada B-x\ns1 left O\ns2 Bob B-x\ns3 , O\n"},
      {"sentence_column: 0", "\n1\tAda\tB-x\n\tleft\tO\n2\tBob\tB-x\n3\t,\tO\n"},
      {"sentence_column: 0", "sep=;\n1;Ada;B-x\n1;left;O\n2;Bob;B-x\n3;,;O\n"},
      {"sentence_column: 1, skip_lines: 1", "My tokens\nAda 1 B-x\nleft 1 O\nBob 2 B-x\n, 3 O\n"},
  }));
  CAPTURE(text);
  const std::string reader = "type: 'conll', " + options;
  CHECK(rows_from(reader, text) == Strings{"2: B-x O / Ada left", "4: B-x / Bob", "5: O / ,"});
  CHECK(rows_from(reader, text, Purpose::prediction) == Strings{"2: Ada left", "4: Bob", "5: ,"});
}

TEST_CASE("a column that seems to number sentences is refused without `sentence_column`") {
  const std::string text =
      GENERATE("0 Ada B-x\n0 left O\n1 Bob B-x\n1 ran O\n", "Ada\ts1\tB-x\nleft\t\tO\nBob\ts2\tO\n",
               "utterance,word,tag\n4,Ada,B-x\n4,left,O\n5,Bob,B-x\n");
  check_needs_option(kConllReader, text, "sentence_column", Purpose::supervision);
}

TEST_CASE("plain sentences are never read as CoNLL columns") {
  const std::string reader = "type: '" + std::string(GENERATE("conll", "conll2003")) + "', ";
  const std::string text =
      GENERATE("Ada Quill left Paris\nBob likes Rome too\n", "Ada left\nBob ran\n", "Ada left .\n\nBob ran .\n",
               "Ada left, Bob ran\n", "ADA LEFT\nBOB RAN\n", "Ada left\t1\nBob ran\t2\n");
  check_needs_option(reader, text, "prediction_input");

  const std::string two = "Ada left\n\nBob ran\n";
  CHECK(rows_from(reader + "prediction_input: 'sentences'", two, Purpose::prediction) ==
        Strings{"1: Ada left", "3: Bob ran"});
  CHECK(rows_from(reader + "prediction_input: 'columns'", two, Purpose::prediction) == Strings{"1: Ada", "3: Bob"});
  CHECK(rows_from(reader, "Ada B-x\nleft O\n", Purpose::prediction) == Strings{"1: Ada left"});
}

TEST_CASE("tags in an unexpected column get a warning") {
  const auto [text, column] =
      GENERATE(table<std::string, int>({{"B-x\tAda\nO\tleft\n", 0}, {"Ada B-x seen\nleft O new\n", 1}}));
  CHECK_THAT(read_with(kConllReader, text).notes.at(0).message, ContainsSubstring(fmt::format("in column {}", column)));
  CHECK(read_with("type: 'conll', label_column: -1", text).notes.empty());
}

}  // namespace trainer::test
