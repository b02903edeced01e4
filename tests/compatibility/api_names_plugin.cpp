// Every name that release 0.1.0 offered through `trainer/plugin.h`. It must compile and link as a translation unit of
// its own, with no other header of the library. Never remove a line.

#include "trainer/plugin.h"

#include "tests/compatibility/api_names.h"

#if !defined(TRAINER_PLUGIN) || !defined(TRAINER_PLUGIN_API) || !defined(TRAINER_PLUGIN_MARK) || \
    !defined(TRAINER_PLUGIN_QUOTE) || !defined(TRAINER_PLUGIN_STAMP) || !defined(TRAINER_PLUGIN_TEXT)
#error "a released macro is missing"
#endif

// NOLINTBEGIN(misc-unused-using-decls): a using-declaration compiles only if the name exists.
namespace released_avx2 {
using trainer::avx2::loops;
}
namespace released_avx512 {
using trainer::avx512::loops;
}
namespace released_portable {
using trainer::portable::loops;
}
namespace {

using trainer::Accuracy;
using trainer::Activation;
using trainer::AdamStep;
using trainer::AtomicFile;
using trainer::Batch;
using trainer::BatchPlan;
using trainer::BatchSampler;
using trainer::Blob;
using trainer::BuildContext;
using trainer::BytePairDefinition;
using trainer::Callback;
using trainer::Code;
using trainer::Codec;
using trainer::Component;
using trainer::Config;
using trainer::ConfigData;
using trainer::DataLoader;
using trainer::Dataset;
using trainer::DatasetReader;
using trainer::Described;
using trainer::Descriptor;
using trainer::Diagnostic;
using trainer::DropMask;
using trainer::Error;
using trainer::FactoryOf;
using trainer::Feature;
using trainer::Features;
using trainer::FeedForward;
using trainer::Field;
using trainer::Fields;
using trainer::Files;
using trainer::GroupedOptimizer;
using trainer::GroupSelector;
using trainer::HeadProblem;
using trainer::HubModel;
using trainer::HubSettings;
using trainer::Ids;
using trainer::ImportFilter;
using trainer::IndexerOptions;
using trainer::Initializer;
using trainer::InitializerRules;
using trainer::InputRows;
using trainer::Instance;
using trainer::Interval;
using trainer::Json;
using trainer::kDeepestNesting;
using trainer::Keys;
using trainer::keys_of;
using trainer::Kind;
using trainer::kWidestPanel;
using trainer::LabelF1;
using trainer::Layout;
using trainer::Linear;
using trainer::Loops;
using trainer::LstmProblem;
using trainer::Metric;
using trainer::MismatchedIndexer;
using trainer::Model;
using trainer::Module;
using trainer::NamedTensors;
using trainer::Node;
using trainer::NoOptions;
using trainer::NormProblem;
using trainer::Numbers;
using trainer::OneOrList;
using trainer::Optimizer;
using trainer::Output;
using trainer::OutputMetric;
using trainer::OutputRows;
using trainer::Packed;
using trainer::Parameter;
using trainer::Parameters;
using trainer::Parts;
using trainer::Path;
using trainer::PieceIds;
using trainer::PieceModel;
using trainer::Place;
using trainer::PlainKernels;
using trainer::Pooling;
using trainer::Positions;
using trainer::PretrainedFile;
using trainer::PretrainedStore;
using trainer::PretrainedTokenizer;
using trainer::Progress;
using trainer::Purpose;
using trainer::Ragged;
using trainer::Random;
using trainer::read_block;
using trainer::read_config;
using trainer::Reading;
using trainer::Reals;
using trainer::RecordKey;
using trainer::RecordSink;
using trainer::Regex;
using trainer::Registry;
using trainer::Regularizer;
using trainer::RegularizerRules;
using trainer::Reporter;
using trainer::Request;
using trainer::Response;
using trainer::Rows;
using trainer::RowsOf;
using trainer::Scheduler;
using trainer::Scores;
using trainer::Seq2SeqEncoder;
using trainer::Seq2VecEncoder;
using trainer::Severity;
using trainer::Source;
using trainer::Span;
using trainer::SpanF1;
using trainer::Spec;
using trainer::StringTable;
using trainer::SummingMetric;
using trainer::TaggedSpan;
using trainer::TagScheme;
using trainer::TextFeatures;
using trainer::TextFieldEmbedder;
using trainer::TextFile;
using trainer::Token;
using trainer::TokenEmbedder;
using trainer::TokenFeatures;
using trainer::TokenIndexer;
using trainer::TokenIndexers;
using trainer::Tokenizer;
using trainer::TokenizerChanges;
using trainer::Tokens;
using trainer::TrainingLength;
using trainer::TrainingView;
using trainer::TransformerIndexer;
using trainer::UnigramDefinition;
using trainer::Update;
using trainer::Verbatim;
using trainer::Vocabulary;
using trainer::VocabularyCounter;
using trainer::VocabularySource;
using trainer::WeightsFile;
using trainer::Width;
using trainer::WordPieceDefinition;
using trainer::Words;
// NOLINTEND(misc-unused-using-decls)

[[gnu::constructor]] void link_plugin_functions() {
  using trainer::test::must_link;
  must_link<std::string(double)>(trainer::abbreviated);
  must_link<std::vector<Code>()>(trainer::all_codes);
  must_link<Rows(const Dataset&)>([](const Dataset& dataset) { return trainer::all_rows(dataset); });
  must_link<bool(const std::vector<Regex>&, std::string_view)>(trainer::any_matches);
  must_link<void(const Path&, std::string_view)>(trainer::append_file);
  must_link<void(const std::string&, int, const std::function<void()>&)>(trainer::at_line);
  must_link<void(size_t, const std::string&, int)>(trainer::check_line_length);
  must_link<void(const Regex&, const Parameters&, Severity)>(trainer::check_matches);
  must_link<void(std::optional<int64_t>, const Place&, const Width&)>(trainer::check_width);
  must_link<std::string(int64_t, std::string_view, std::string_view)>(trainer::counted);
  must_link<void(const Path&)>(trainer::create_folder);
  must_link<BatchPlan(const Rows&, int64_t, bool)>(trainer::cut_into_batches);
  must_link<void(Fields&, const char*, std::optional<int64_t>&)>(trainer::describe_input_width);
  must_link<void(const Request&, const Path&, const Path&, Reporter&)>(trainer::download_once);
  must_link<std::optional<std::string>(const char*)>(trainer::environment_variable);
  must_link<Json(const Source&, const ImportFilter&)>(trainer::evaluate_jsonnet);
  must_link<bool()>(trainer::fast_paths_are_on);
  must_link<bool(const Path&)>(trainer::file_exists);
  must_link<Positions(const Source&)>(trainer::find_positions);
  must_link<const Json*(const Json&, const Keys&)>(trainer::find_value);
  must_link<void(const TextFile&, const std::function<void(const Json& row, int line)>&)>(trainer::for_each_json_line);
  must_link<void(const Json&, Diagnostic&)>(trainer::from_json);
  must_link<bool(const std::vector<Diagnostic>&)>(trainer::has_errors);
  must_link<Response(const Request&)>(trainer::http_head);
  must_link<torch::Tensor(const std::vector<int64_t>&, torch::Device)>(trainer::index_tensor);
  must_link<bool(const std::string&)>(trainer::is_hub_name);
  must_link<bool(const torch::Tensor&)>(trainer::is_pruned);
  must_link<std::string(const std::vector<std::string>&, std::string_view)>(trainer::join);
  must_link<Json(const torch::Tensor&)>(trainer::json_of);
  must_link<std::vector<std::string>(const Json&, const std::string&)>(trainer::json_strings);
  must_link<std::string(const Json&, const RecordKey&)>(trainer::json_value);
  must_link<int32_t(std::string_view, int32_t)>(trainer::label_number);
  must_link<void(const NamedTensors&, const WeightsFile&)>(trainer::load_state);
  must_link<std::shared_ptr<const PretrainedTokenizer>(const std::string&, PretrainedStore&, const TokenizerChanges&)>(
      trainer::load_tokenizer);
  must_link<int64_t(const std::string&, PretrainedStore&)>(trainer::longest_input_of);
  must_link<bool(const TextFile&)>(trainer::looks_like_json_lines);
  must_link<const Loops&()>(trainer::loops);
  must_link<std::unique_ptr<PieceModel>(WordPieceDefinition)>(trainer::make_piece_model);
  must_link<std::unique_ptr<PieceModel>(const BytePairDefinition&)>(trainer::make_piece_model);
  must_link<std::unique_ptr<PieceModel>(UnigramDefinition)>(trainer::make_piece_model);
  must_link<bool(const Regex&, const Parameters&)>(trainer::matches_any_of);
  must_link<void(const torch::nn::Module&, torch::Device)>(trainer::move_to);
  must_link<std::string_view(Severity)>(trainer::name_of);
  must_link<std::string_view(Code)>(trainer::name_of);
  must_link<std::optional<std::string>(std::string_view, const std::vector<std::string>&)>(trainer::nearest);
  must_link<Descriptor(const Path&)>(trainer::open_for_append);
  must_link<WeightsFile(const std::string&, Reporter&)>(trainer::open_weights);
  must_link<Parameters(const torch::nn::Module&)>(trainer::parameters_of);
  must_link<Json(std::string_view, Code, const std::string&, int)>(trainer::parse_json_object);
  must_link<Packed(const Packed&, const Ids&, Pooling)>(trainer::pool_pieces);
  must_link<void(const Parameter&)>(trainer::prune);
  must_link<std::optional<std::string>(const std::exception&)>(trainer::pruned_name_in);
  must_link<std::string(const std::vector<std::string>&, size_t)>(trainer::quote_all);
  must_link<void(const TextFile&, const std::vector<RecordKey>&, std::optional<char>, std::optional<bool>, Reading&,
                 const RecordSink&)>(trainer::read_csv_records);
  must_link<void(const TextFile&, const std::vector<RecordKey>&, const RecordSink&)>(trainer::read_json_records);
  must_link<void(const Node&, bool&)>(trainer::read_scalar);
  must_link<void(const Node&, int64_t&)>(trainer::read_scalar);
  must_link<void(const Node&, double&)>(trainer::read_scalar);
  must_link<void(const Node&, std::string&)>(trainer::read_scalar);
  must_link<void(const Node&, Regex&)>(trainer::read_scalar);
  must_link<Source(const std::string&)>(trainer::read_source);
  must_link<void(Registry&)>(trainer::register_activations);
  must_link<void(Registry&)>(trainer::register_adaptive_optimizers);
  must_link<void(Registry&)>(trainer::register_basic_classifier);
  must_link<void(Registry&)>(trainer::register_batch_samplers);
  must_link<void(Registry&)>(trainer::register_callbacks);
  must_link<void(Registry&)>(trainer::register_choice_readers);
  must_link<void(Registry&)>(trainer::register_classification_readers);
  must_link<void(Registry&)>(trainer::register_cnn);
  must_link<void(Registry&)>(trainer::register_crf_tagger);
  must_link<void(Registry&)>(trainer::register_embeddings);
  must_link<void(Registry&)>(trainer::register_epoch_schedulers);
  must_link<void(Registry&)>(trainer::register_initializers);
  must_link<void(Registry&)>(trainer::register_metrics);
  must_link<void(Registry&)>(trainer::register_optimizers);
  must_link<void(Registry&)>(trainer::register_pair_readers);
  must_link<void(Registry&)>(trainer::register_poolers);
  must_link<void(Registry&)>(trainer::register_recurrent_encoders);
  must_link<void(Registry&)>(trainer::register_regularizers);
  must_link<void(Registry&)>(trainer::register_sentiment_tree_reader);
  must_link<void(Registry&)>(trainer::register_sequence_encoders);
  must_link<void(Registry&)>(trainer::register_simple_tagger);
  must_link<void(Registry&)>(trainer::register_step_schedulers);
  must_link<void(Registry&)>(trainer::register_tagging_readers);
  must_link<void(Registry&)>(trainer::register_tensorboard);
  must_link<void(Registry&)>(trainer::register_text_field_embedders);
  must_link<void(Registry&)>(trainer::register_token_indexers);
  must_link<void(Registry&)>(trainer::register_tokenizers);
  must_link<void(Registry&)>(trainer::register_transformer_embedders);
  must_link<void(Registry&)>(trainer::register_transformer_encoder);
  must_link<void(Registry&)>(trainer::register_transformer_mc);
  must_link<void(Registry&)>(trainer::register_vocabulary_sources);
  must_link<Output(Model&, const Batch&, const std::string&)>(trainer::run_forward);
  must_link<Json()>(trainer::schema::boolean);
  must_link<Json(std::string_view)>(trainer::schema::component);
  must_link<void(Json&, const Json&)>(trainer::schema::constrain);
  must_link<Json(const Json&, const Json&)>(trainer::schema::either);
  must_link<std::string(std::string_view)>(trainer::schema::key_of);
  must_link<Json(const Json&)>(trainer::schema::list);
  must_link<Json(const Json&)>(trainer::schema::map);
  must_link<Json(const Json&)>(trainer::schema::nullable);
  must_link<Json(std::string_view, std::string_view)>(trainer::schema::plain);
  must_link<Json(const std::vector<Json>&)>(trainer::schema::tuple);
  must_link<std::vector<std::vector<torch::Tensor>>(const Parameters&, const std::vector<GroupSelector>&)>(
      trainer::select_groups);
  must_link<torch::Tensor(torch::Device, const torch::Tensor&)>(trainer::send_to);
  must_link<Span(const Source&, int, int, int)>(trainer::span_in);
  must_link<std::vector<std::string>(std::string_view, char)>(trainer::split);
  must_link<std::vector<std::string>(std::string_view)>(trainer::split_at_spaces);
  must_link<std::vector<std::string>(std::string_view)>(trainer::split_words);
  must_link<NamedTensors(const torch::nn::Module&)>(trainer::state_of);
  must_link<std::string(std::string_view, const std::vector<std::string>&, std::string_view)>(trainer::suggest);
  must_link<bool(const torch::Tensor&)>(trainer::suits_loops);
  must_link<torch::Tensor(const Blob&, std::string_view, torch::Dtype)>(trainer::tensor_in);
  must_link<std::vector<torch::Tensor>(const Parameters&)>(trainer::tensors_of);
  must_link<void(Json&, const Diagnostic&)>(trainer::to_json);
  must_link<std::string(const Json&, int)>(trainer::to_text);
  must_link<Tokens(const std::vector<std::string>&)>(trainer::tokens_of);
  must_link<std::string_view(std::string_view)>(trainer::trimmed);
  must_link<std::string(std::string_view)>(trainer::trimmed_label);
  must_link<void(Tokens&, size_t)>(trainer::truncate);
  must_link<std::optional<Descriptor>(const Path&)>(trainer::try_lock);
  must_link<void(std::string&, char32_t)>(trainer::unicode::append);
  must_link<std::u32string(std::string_view)>(trainer::unicode::decode);
  must_link<std::u32string(std::u32string_view)>(trainer::unicode::decompose);
  must_link<std::string(std::u32string_view)>(trainer::unicode::encode);
  must_link<std::string(const std::string&)>(trainer::unicode::fold);
  must_link<std::vector<std::u32string_view>(std::u32string_view)>(trainer::unicode::graphemes);
  must_link<bool(char32_t)>(trainer::unicode::is_control);
  must_link<bool(char32_t)>(trainer::unicode::is_nonspacing_mark);
  must_link<bool(char32_t)>(trainer::unicode::is_punctuation);
  must_link<bool(char32_t)>(trainer::unicode::is_space);
  must_link<std::string(std::string_view)>(trainer::unicode::lower);
  must_link<std::u32string(std::u32string_view)>(trainer::unicode::lower_each);
  must_link<void(const Path&, std::string_view)>(trainer::write_file);
  must_link<void(const Path&, const Json&)>(trainer::write_json);
}

}  // namespace
