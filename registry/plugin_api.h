#pragma once

// What a plugin and the program must agree on. The loader checks this stamp in the file's bytes before `dlopen`.

/// Raised by each release that changes the code of an installed header. A test enforces this: see CONTRIBUTING.md.
#define TRAINER_PLUGIN_API "2"

#define TRAINER_PLUGIN_MARK "trainer plugin stamp: api "
#define TRAINER_PLUGIN_STAMP(api, libtorch, abi) TRAINER_PLUGIN_MARK api "; libtorch " libtorch "; abi " abi ";"

#define TRAINER_PLUGIN_QUOTE(text) #text
#define TRAINER_PLUGIN_TEXT(macro) TRAINER_PLUGIN_QUOTE(macro)
