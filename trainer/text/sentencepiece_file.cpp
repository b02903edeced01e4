#include "trainer/text/sentencepiece_file.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "trainer/text/tokenizer_stages.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// A field of a protocol buffer: a number, or else bytes.
struct ProtoField {
  uint64_t tag = 0;
  uint64_t number = 0;
  std::string_view bytes = {};
};

std::vector<ProtoField> proto_fields(std::string_view message) {
  const auto take = [&](uint64_t count) {
    if (count > message.size()) throw std::out_of_range("it ends within a field");
    return std::exchange(message, message.substr(count)).substr(0, count);
  };
  const auto take_varint = [&] {
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; (byte & 0x80U) != 0; shift += 7) {
      byte = static_cast<unsigned char>(take(1).front());
      if (shift < 64) value |= uint64_t{byte & 0x7FU} << shift;
    }
    return value;
  };
  std::vector<ProtoField> fields;
  while (!message.empty()) {
    const uint64_t key = take_varint();
    ProtoField& field = fields.emplace_back(key >> 3U);
    if (const uint64_t wire_type = key & 7U; wire_type == 0) {
      field.number = take_varint();
    } else if (wire_type == 2) {
      field.bytes = take(take_varint());
    } else if (wire_type == 1 || wire_type == 5) {
      const std::string_view fixed = take(wire_type == 1 ? 8 : 4);
      std::memcpy(&field.number, fixed.data(), fixed.size());
    } else {
      throw std::out_of_range("it is not a protocol buffer");
    }
  }
  return fields;
}

ProtoField proto_field(std::string_view message, uint64_t tag, uint64_t fallback = 0) {
  ProtoField found{tag, fallback};
  for (const ProtoField& field : proto_fields(message)) found = field.tag == tag ? field : found;
  return found;
}

// The numbers are those of `sentencepiece_model.proto`.
Json tokenizer_in(std::string_view model) {
  constexpr uint64_t kPieces = 1, kText = 1, kScore = 2, kType = 3, kControl = 3, kUserDefined = 4;  // NOLINT
  constexpr uint64_t kTrainerSpec = 2, kModelType = 3, kUnigram = 1, kUnkId = 40;                    // NOLINT
  constexpr uint64_t kNormalizerSpec = 3, kCharsmap = 2;                                             // NOLINT
  Json vocabulary = Json::array();
  Json added = Json::array();
  for (const ProtoField& piece : proto_fields(model)) {
    if (piece.tag != kPieces) continue;
    const std::string text = unicode::encode(unicode::decode(proto_field(piece.bytes, kText).bytes));
    if (const uint64_t type = proto_field(piece.bytes, kType).number; type == kControl || type == kUserDefined) {
      added.push_back({{"content", text}, {"id", vocabulary.size()}, {"normalized", false}});
    }
    const auto score = std::bit_cast<float>(static_cast<uint32_t>(proto_field(piece.bytes, kScore).number));
    vocabulary.push_back(Json::array({text, score}));
  }
  if (vocabulary.empty()) throw std::out_of_range("it has no pieces");
  const std::string_view spec = proto_field(model, kTrainerSpec).bytes;
  if (proto_field(spec, kModelType, kUnigram).number != kUnigram) {
    throw UnsupportedStage("a SentencePiece model that is not Unigram");
  }
  const std::string_view map = proto_field(proto_field(model, kNormalizerSpec).bytes, kCharsmap).bytes;
  return {{"model", {{"type", "Unigram"}, {"vocab", vocabulary}, {"unk_id", proto_field(spec, kUnkId).number}}},
          {"added_tokens", added},
          {"normalizer", {{"type", "Precompiled"}, {"precompiled_charsmap", Json::binary({map.begin(), map.end()})}}}};
}

}  // namespace

Json read_sentencepiece_file(const PretrainedFile& file) {
  try {
    return tokenizer_in(file.content.view());
  } catch (const std::out_of_range& error) {
    throw Error(Code::invalid_pretrained,
                fmt::format("`{}` is not a SentencePiece model: {}", file.name, error.what()));
  }
}

}  // namespace trainer
