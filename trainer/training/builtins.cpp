#include "trainer/training/builtins.h"

#include "trainer/data/reader.h"
#include "trainer/models/model.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/seq2vec_encoder.h"
#include "trainer/optim/scheduler.h"

namespace trainer {

Registry builtin_registry() {
  Registry registry;
  register_tokenizers(registry);
  register_token_indexers(registry);
  register_dataset_readers(registry);
  register_batch_samplers(registry);
  register_token_embedders(registry);
  register_text_field_embedders(registry);
  register_seq2vec_encoders(registry);
  register_regularizers(registry);
  register_models(registry);
  register_optimizers(registry);
  register_schedulers(registry);
  return registry;
}

}  // namespace trainer
