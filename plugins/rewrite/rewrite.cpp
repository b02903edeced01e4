// Rewrites a dialogue's last turn so that it stands alone, by the method of Liu et al., EMNLP 2020. See
// docs/rewrite.md.

#include "rewrite.h"

TRAINER_PLUGIN(registry) {
  trainer::rewrite::register_reader(registry);
  trainer::rewrite::register_model(registry);
}
