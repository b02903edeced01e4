#include <trainer/testing.h>

#include <iostream>

// Trains the model, saves it and loads it. It fails unless every parameter learns and the predictions stay the same.
int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: custom_model_test CONFIG PLUGIN\n";
    return 2;
  }
  const std::vector<trainer::Diagnostic> errors = trainer::check_contract({.config = argv[1], .plugins = {argv[2]}});
  for (const trainer::Diagnostic& error : errors) std::cerr << trainer::render(error) << '\n';
  return errors.empty() ? 0 : 1;
}
