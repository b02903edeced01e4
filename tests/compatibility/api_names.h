#pragma once

namespace trainer::test {

/// Picks the overload with `Signature`, and makes the program need its definition at any optimization level.
/// For a function whose signature has been generalized, pass a lambda that calls it as the release allowed.
template <class Signature>
void must_link(Signature* function) {
  [[maybe_unused]] Signature* const volatile address = function;
}

}  // namespace trainer::test
