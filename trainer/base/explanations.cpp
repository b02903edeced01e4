#include "trainer/base/explanations.h"

namespace trainer {
namespace {

constexpr std::string_view kUnfinishedReduction =
    "Expected to have finished reduction in the prior iteration before starting a new one";

}  // namespace

// A switch, so that the compiler warns about a code that has no case.
Explanation explanation_of(Code code) {
  switch (code) {
    case Code::invalid_config:
      return {"Jsonnet could not evaluate the config within the time and memory limits, or its value is not an object.",
              "Fix the line that the message shows. `std.extVar` needs an environment variable of that name."};
    case Code::invalid_override:
      return {
          "The text of `--overrides` is neither KEY=VALUE nor a Jsonnet object, or one of its dotted keys leads into a "
          "number or past the end of a list.",
          "Write trainer.num_epochs=3, or an object such as {\"trainer.num_epochs\": 3}, in single quotes for the "
          "shell."};
    case Code::replaced_block:
      return {"An object in `--overrides` replaces a whole block, and so drops the keys that it does not repeat.",
              "Use a dotted key to change one value and keep the rest."};
    case Code::unknown_key:
      return {"A block has a key that its component does not declare.",
              "Correct the spelling, move the key to its block, or remove it.",
              {"Extra parameters passed to"}};
    case Code::unknown_type:
      return {"No component of the kind that is expected here has this name.",
              "Correct the spelling, or list the plugin that has it in `plugins`.",
              {"is not a registered name for"}};
    case Code::wrong_type:
      return {"A value does not have the type that its option takes. A string never becomes a number or a boolean.",
              "Write the type that the message names. `std.parseJson` converts an environment variable."};
    case Code::missing_key:
      return {"An option without a default is absent, or one option needs another.",
              "Add the key that the message names."};
    case Code::out_of_range:
      return {"A value has the right type, but is not one that its option allows.",
              "Choose a value within the bounds, or among the choices, that the message gives."};
    case Code::invalid_regex:
      return {"A pattern is not a regular expression in the dialect of Python.",
              "Fix it. A backslash is written twice in a Jsonnet string."};
    case Code::conflicting_options:
      return {"Two options contradict each other, or one leaves the other without effect.", "Remove one of them."};
    case Code::allennlp_difference:
      return {"The config relies on a default that differs from AllenNLP's.", "Set the option explicitly."};
    case Code::ignored_key:
      return {"The key belongs to an older AllenNLP, or tunes something that trainer does not need.",
              "Remove it, or use the replacement that the note names."};
    case Code::unsupported:
      return {"The type, option or combination of features is not supported, although AllenNLP or PyTorch may have it.",
              "Leave it out, choose another type, or add the type in a plugin."};
    case Code::size_mismatch:
      return {"A width or a count in the config does not match the previous module, the data or the stored weights.",
              "Leave the width out, so that it is inferred, or correct it.",
              {"mat1 and mat2 shapes cannot be multiplied", "size mismatch for"}};
    case Code::input_mismatch:
      return {"The reader's output does not match the model's input: a field, an indexer or a namespace differs.",
              "Give the indexers and the embedders the same keys and types, and all pretrained parts the same "
              "`model_name`.",
              {"Mismatched token keys"}};
    case Code::unknown_metric:
      return {"`validation_metric` names a metric that the model does not report.",
              "Choose one of those that the message lists."};
    case Code::unknown_phase:
      return {"`trainer.phases` names a phase that the model does not declare.",
              "Choose one that the model lists in `phases()`. Two losses in one model need phases, each with its own "
              "reduction. In a Python script, `trainer_ddp` removes PyTorch's error without any phases.",
              {"Expected to mark a variable ready only once"}};
    case Code::unmatched_regex:
      return {"A regex for parameters matches none of them.",
              "Compare it with the names in the message. A regex matches anywhere in a name."};
    case Code::plateau_mode:
      return {
          "`reduce_on_plateau` sees the signed `validation_metric`, which rises as the model improves, but its `mode` "
          "expects a falling metric.",
          "Write `mode: 'max'`, also for `-loss`."};
    case Code::unreadable_file:
      return {"A file is absent or cannot be opened.",
              "Check the path, which is relative to the working directory, and the permissions."};
    case Code::unwritable_file:
      return {"A file cannot be written. Any earlier file of that name is intact.",
              "Free some disk space, or choose another folder."};
    case Code::invalid_data:
      return {"A row of a data file is not in the format of the reader, or has a label that the model does not know.",
              "Fix the line that the message names, or tell the reader which keys or columns to use."};
    case Code::similar_labels:
      return {
          "Two labels differ only in case, width, the encoding of accents or a final full stop, and so are two "
          "classes.",
          "If they mean the same, spell them the same."};
    case Code::unseen_label:
      return {"A label of the validation or test data is in no training row, so the model cannot learn it.",
              "Correct its spelling, or add training rows for it."};
    case Code::truncated_text:
      return {"Some texts are longer than a limit in the config or the reader, and were truncated.",
              "Raise the limit, or give the indexer and the embedder `max_length`, which reads long texts in windows."};
    case Code::skipped_rows:
      return {
          "Some lines were skipped because they hold no example, such as empty lines, a title, or pairs without an "
          "agreed label.",
          "None is needed."};
    case Code::download_failed:
      return {"A model or a data file could not be fetched, even after several tries.",
              "Check the name, the proxy and certificate variables, and `HF_TOKEN`; or give a local path."};
    case Code::invalid_pretrained:
      return {"A pretrained model lacks a file, or has an architecture or a tokenizer that is not supported.",
              "Use a supported architecture, such as BERT, RoBERTa or DeBERTa, with its config, weights and tokenizer "
              "files."};
    case Code::invalid_weights:
      return {"A file of weights is damaged, or holds tensors for another model.",
              "Fetch or copy it again. A Git LFS pointer needs `git lfs pull`."};
    case Code::missing_tensor:
      return {
          "A checkpoint lacks a tensor that the model needs. Only the pooler of `bert_pooler` then starts from random "
          "values, with a warning.",
          "Use a complete checkpoint. `cls_pooler` needs no weights.",
          {"Missing key(s) in state_dict"}};
    case Code::invalid_archive:
      return {
          "A model archive is damaged, is in neither trainer's nor AllenNLP's format, refers to other files, or has a "
          "newer format than this program.",
          "Copy it again, or use a newer trainer."};
    case Code::unmatched_weights:
      return {
          "A pretrained checkpoint has layers that the model does not use, or lacks some, which are then randomly "
          "initialized.",
          "This is expected for a new task. To keep a fine-tuned head, use `pretrained_classifier` or "
          "`pretrained_tagger`.",
          {"were not used when initializing", "newly initialized"}};
    case Code::partial_export:
      return {"`transformers` has no equivalent model, so `export` wrote only the transformer.",
              "To export all of it, train a classifier on `bert_pooler`, or a `simple_tagger` on first word pieces."};
    case Code::invalid_plugin:
      return {
          "A plugin is not installed, is not a trainer plugin, was built for another API or libtorch, or registers a "
          "name that is already taken.",
          "Check the name in `plugins`, and build the plugin against this version."};
    case Code::contract_broken:
      return {"A parameter did not learn, or the saved model predicts differently from the trained one.",
              "Keep all learned state in registered parameters and buffers, and let every parameter reach the loss."};
    case Code::folder_in_use:
      return {"The folder for a run holds another run, a running job, or files that trainer did not write.",
              "Choose another folder. `--recover` resumes a run that has ended, and `--force` replaces it."};
    case Code::invalid_checkpoint:
      return {"A checkpoint does not match its checksum, or has a format that is newer than this program.",
              "`--recover` falls back to an older one by itself. If none is left, start again with `--force`."};
    case Code::run_changed:
      return {"The config or the data has changed since the run started, or a finished run has no checkpoint.",
              "Undo the change, or start a new run from the weights with `from_archive`."};
    case Code::invalid_launch:
      return {
          "The nodes disagree about the job, a port is taken, or the launcher's number of processes does not match the "
          "config's devices.",
          "Give each node the same config and a `--node-rank` of its own."};
    case Code::device_unavailable:
      return {"The config asks for a GPU that this process cannot see, or libtorch was built without CUDA.",
              "Check `CUDA_VISIBLE_DEVICES` and the ids. -1 is the CPU.",
              {"invalid device ordinal"}};
    case Code::unused_pretrained:
      return {"Part of a pretrained model, such as the pooler of BERT, does not affect the loss. This is harmless.",
              "Nothing: it is frozen. `trainer.unused_parameters.pretrained: 'prune'` also frees its memory.",
              {kUnfinishedReduction}};
    case Code::unused_parameters:
      return {
          "No probe batch used a layer, which is often left over from an edit; or, with `find_unused_parameters: "
          "false`, one batch did not.",
          "Remove the layer, or add it to `trainer.unused_parameters.allow` if only some batches use it.",
          {kUnfinishedReduction, "Parameter indices which did not receive grad"}};
    case Code::disconnected_parameters:
      return {
          "A module runs but receives no gradient: the graph is cut by `detach`, `.data()`, a no-grad region or "
          "integers, or its result is left out of the loss, or no phase trains it.",
          "Remove the cut that the message names. If the module is meant to be frozen, add it to "
          "`trainer.no_grad`. `find_unused_parameters` only hides this.",
          {kUnfinishedReduction, "element 0 of tensors does not require grad and does not have a grad_fn"}};
    case Code::conditional_parameters:
      return {
          "Only some batches use these parameters, as with routed experts or LayerDrop. They train correctly, and are "
          "not updated in the other steps.",
          "Nothing. `trainer.unused_parameters.allow` silences the note.",
          {kUnfinishedReduction}};
    case Code::thawed_parameters:
      return {
          "A frozen parameter got a gradient, or the model made it trainable. All ranks train it from that step on.",
          "Nothing. `trainer.unused_parameters.allow` silences the note."};
    case Code::pruned_parameters:
      return {"The model read a parameter that was pruned because no probe batch had read it.",
              "Use `trainer.unused_parameters.pretrained: 'freeze'`."};
    case Code::non_finite:
      return {"A loss or a gradient is NaN or infinite. The optimizer has not applied that step.",
              "Fix the operation or the rows that the message names, or lower the learning rate. "
              "`trainer.on_non_finite: 'skip'` skips such steps, on all ranks together.",
              {"nan loss encountered", "returned nan values in its"}};
    case Code::replicas_differ:
      return {
          "A parameter's values differ between the ranks, so something besides the optimizer writes to it. "
          "PyTorch does not notice this.",
          "Keep state that the forward pass changes in a buffer."};
    case Code::ranks_disagree:
      return {"The ranks have different configs, vocabularies, data or parameter shapes.",
              "Build the model from the config and the vocabulary alone, and give all ranks the same files.",
              {"appears not to match sizes of the same param in process 0", "DDP expects same model across all ranks"}};
    case Code::modified_in_place:
      return {
          "The model overwrites a tensor that an earlier operation saved for its gradient. Buffers are never the cause "
          "here: they are broadcast only between steps.",
          "Use the out-of-place operation, without the trailing underscore, or clone the tensor first.",
          {"one of the variables needed for gradient computation has been modified by an inplace operation"}};
    case Code::out_of_memory:
      return {"A pass over one batch needs more memory than the device has.",
              "Lower `batch_size`, and raise `trainer.num_gradient_accumulation_steps` by the same factor; or truncate "
              "long texts.",
              {"CUDA out of memory", "DefaultCPUAllocator: can't allocate memory"}};
    case Code::forward_failed:
      return {"The forward pass of the model threw an exception.", "Look at the rows that the message names."};
    case Code::backward_failed:
      return {"The backward pass of the model threw an exception.",
              "Look at any custom autograd function, and for tensors that the model keeps from one batch to the next.",
              {"Trying to backward through the graph a second time"}};
    case Code::rank_died:
      return {
          "A rank's process was killed by a signal or exited unexpectedly. Signal 9 may come from the kernel's OOM "
          "killer.",
          "Read its stack and the end of its `out_workerN.log`. Resume with `--recover` or `distributed.max_restarts`.",
          {"Connection closed by peer", "ChildFailedError"}};
    case Code::rank_stalled:
      return {
          "No rank made progress for `distributed.timeout` seconds. The others were waiting for the one that is named.",
          "Look at its phase and its stack. If that really takes so long, raise the timeout.",
          {"Watchdog caught collective operation timeout"}};
    case Code::slow_rank:
      return {"One rank needs more than twice the time of the others, step after step, and they wait for it.",
              "Look for other work on its machine or GPU."};
    case Code::node_missing:
      return {"A node did not join the job within `distributed.timeout`.",
              "Start it, and check that it can reach `primary_address` and `primary_port`."};
    case Code::node_lost:
      return {"The connection to a node closed, or was silent for `distributed.timeout`.",
              "Check that machine and the network, and resume with `--recover`."};
    case Code::internal_error:
      return {"An unexpected error occurred in trainer.",
              "Report it, with the config and the log that the message names."};
    case Code::communication_failed:
      return {"NCCL or Gloo could not connect the ranks, or failed in a collective. The model is not the cause.",
              "Run `trainer doctor` on the same devices, under the same launcher. `NCCL_DEBUG=INFO` logs more.",
              {"NCCL error", "ncclSystemError", "ncclUnhandledCudaError", "Duplicate GPU detected"}};
    case Code::device_failed:
      return {
          "A GPU kernel failed, most often on an index that is out of range. CUDA reports errors asynchronously, so "
          "any batch of the step may be the cause.",
          "Run again with `CUDA_LAUNCH_BLOCKING=1`, or on the CPU. `trainer doctor` tests the GPU itself.",
          {"device-side assert triggered", "an illegal memory access was encountered", "no kernel image is available"}};
    case Code::mixed_precision:
      return {"The run does not use the precision that is fastest on its GPUs.",
              "Set `trainer.use_amp` to 'auto', without `amp_dtype`. False keeps float32, without the note."};
    case Code::unregistered_state:
      return {
          "The model uses a weight that was not a registered parameter when the model was built, or a tensor that was "
          "computed from one in an earlier pass. It would be neither updated nor saved.",
          "Create and register each layer in the constructor. Compute what depends on a parameter in each forward "
          "pass, and detach what is kept between passes."};
    case Code::archive_differs:
      return {
          "A new instance of the model, loaded with the saved tensors, gives different outputs from the trained one, "
          "so some of its state is outside its parameters and buffers.",
          "Register that state, and write to it with `copy_` or `set_data`."};
    case Code::invalid_loss:
      return {"The loss is absent, has no weight, is constant or is not a scalar, so nothing could be learned from it.",
              "Return a scalar that is computed from the parameters, and set `Output::weight` beside it.",
              {"grad can be implicitly created only for scalar outputs"}};
    case Code::zero_gradients:
      return {"A module's gradients were exactly zero in the probe and in the first steps, so it does not learn.",
              "Use a straight-through estimator for `round` or `sign`, and initialize at most one factor of a product "
              "to zero."};
    case Code::stateful_forward:
      return {
          "The forward pass writes to buffers or parameters. Each rank does so for its own batches, so the result "
          "depends on the number of ranks.",
          "Move a write that does not depend on the batch to `Model::after_update`. For batch statistics, "
          "`distributed.average_buffers` takes the mean over the ranks."};
    case Code::softmax_before_loss:
      return {"A loss that expects logits is given probabilities. Its gradients are then small, and learning is poor.",
              "Give the loss the logits."};
    case Code::dropout_in_evaluation:
      return {"Dropout is active during evaluation, which makes the scores worse and predictions random.",
              "Pass `is_training()` to it, and register each module that has it."};
    case Code::tokenizer_mismatch:
      return {"A pretrained model gets the ids of another model's tokenizer, which stand for other word pieces.",
              "Give the tokenizer, the indexer and the embedder the same `model_name`."};
    case Code::unknown_tokens:
      return {"Most tokens of the data are not in the vocabulary, so the model can hardly tell the texts apart.",
              "Use a pretrained model for the texts' language and case, or a larger vocabulary."};
    case Code::wrapper_bypassed:
      return {
          "A Python script trains the model without calling its `DistributedDataParallel`, so the gradients are not "
          "averaged over the ranks.",
          "Call the wrapper, not its `module`, and reach the model's other methods through `forward`."};
    case Code::rare_class:
      return {"A class has only one row, so `validation_split` cannot give it to both training and validation.",
              "Correct the label or add rows. `keep_rare_classes` trains on such rows and leaves them unvalidated.",
              {"The least populated class in y has only 1 member"}};
    case Code::tracking_failed:
      return {"The MLflow server cannot be reached, or refuses a request. Training continues without it.",
              "Check `tracking_uri` and the server's credentials. The run's folder has all metrics too."};
  }
  return {};
}

}  // namespace trainer
