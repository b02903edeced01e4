#include "trainer/nn/module.h"

#include <fmt/format.h>

namespace trainer {

void check_width(std::optional<int64_t> declared, const Place& place, const Width& input) {
  if (!declared || *declared == input.size) return;
  place.report(place
                   .diagnose(Code::size_mismatch,
                             fmt::format("`{}` is {}, but its input is {} wide", place.path(), *declared, input.size))
                   .with_note(fmt::format("the width {} comes from `{}`", input.size, input.source.path()))
                   .with_help(fmt::format("write {}, or leave `{}` out", input.size, place.key())));
}

void describe_input_width(Fields& field, const char* key, std::optional<int64_t>& width) {
  field(key, width, "The input's width, which is checked if it is given.").at_least(1);
}

}  // namespace trainer
