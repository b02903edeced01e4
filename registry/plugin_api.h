#pragma once

// What a plugin and the program must agree on. The loader finds this stamp in the file before it runs any of it.

/// Raised by each release that changes a layout, a virtual function or a signature in the installed headers.
#define TRAINER_PLUGIN_API "1"

#define TRAINER_PLUGIN_MARK "trainer plugin stamp: api "
#define TRAINER_PLUGIN_STAMP(api, libtorch, abi) TRAINER_PLUGIN_MARK api "; libtorch " libtorch "; abi " abi ";"

#define TRAINER_PLUGIN_QUOTE(text) #text
#define TRAINER_PLUGIN_TEXT(macro) TRAINER_PLUGIN_QUOTE(macro)
