#pragma once

#include "trainer/data/readers/conll.h"

// Checks for files that parse as CoNLL columns, but probably mean something else. They throw `invalid-data`.
namespace trainer {

/// Refuses what may be plain sentences. `known_tags` are the model's.
void check_lines_are_tokens(const ConllFile& file, const ConllLayout& layout,
                            const std::vector<std::string>& known_tags, const Reading& reading);

/// Refuses a file that would be one sentence, although a column seems to number several.
void check_sentences_are_marked(const ConllFile& file, const ConllLayout& layout, const Reading& reading);

/// Only warns, if the tags' column has no span tags and another one does.
void check_tags_column(const ConllFile& file, const ConllLayout& layout, Reading& reading);

/// Refuses a sentence of three or more columns if the first holds row numbers or the sentence's number.
void check_first_column_has_tokens(const ConllSentence& sentence, const Reading& reading);

}  // namespace trainer
