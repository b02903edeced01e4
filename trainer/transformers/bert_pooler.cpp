#include "trainer/transformers/bert_pooler.h"

#include <fmt/format.h>

#include "trainer/io/revision.h"
#include "trainer/nn/parameters.h"

namespace trainer {

void BertPooler::Options::describe(Fields& field) {
  field("pretrained_model", pretrained_model, "A name on the Hugging Face hub, or a folder.").required().not_empty();
  describe_revision(field);
  field("requires_grad", requires_grad, "Whether the pooler is trained.");
  field("dropout", dropout, "Applied to the result.").at_least(0).below(1);
  weights.describe(field);
  field.ignored("transformer_kwargs", "none of the supported changes affects the pooler");
}

BertPooler::BertPooler(const Options& options, const Width& input, const BuildContext& context)
    : dropout_(options.dropout) {
  const BackboneName& model = options.pretrained_model;
  const Architecture architecture = model.build({model.settings(context.pretrained)})->architecture();
  width_ = {architecture.width, options.place / "pretrained_model"};
  dense_ = add_layer<LoadedLinear>(*this, "pooler.dense", width_.size, width_.size);
  if (width_.size != input.size) {
    options.place.report(width_.source
                             .diagnose(Code::size_mismatch, fmt::format("`{}` is {} wide, but its input is {} wide",
                                                                        width_.source.path(), width_.size, input.size))
                             .with_note(fmt::format("the width {} comes from `{}`", input.size, input.source.path())));
  }
  InitialWeights weights(options.weights, model.name(), architecture, context);
  const std::optional<WeightsFile>& checkpoint = weights.file();
  if (checkpoint && checkpoint->contains(architecture.pooler + ".weight")) {
    weights.load(*dense_, architecture.pooler);
  } else {
    weights.randomize(*dense_);
    if (checkpoint) {
      options.place.report(width_.source.diagnose(
          Code::missing_tensor,
          fmt::format("`{}` has no pooler, so this one starts from random weights", checkpoint->name()),
          Severity::warning));
    }
  }
  for (const torch::Tensor& parameter : parameters()) parameter.set_requires_grad(options.requires_grad);
}

torch::Tensor BertPooler::forward(const Packed& tokens) {
  return torch::dropout(torch::tanh((*dense_)(tokens.first_tokens())), dropout_, is_training());
}

void register_bert_pooler(Registry& registry) {
  registry.add<Seq2VecEncoder, BertPooler>("bert_pooler",
                                           "The first token's vector, through BERT's pretrained pooler.");
}

}  // namespace trainer
