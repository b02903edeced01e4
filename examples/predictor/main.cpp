// classify ARCHIVE TEXT...: prints the label that a trained classifier gives each text.

#include <iostream>

#include "trainer/predictor.h"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: classify ARCHIVE TEXT...\n";
    return 2;
  }
  try {
    const trainer::Predictor predictor(argv[1]);
    for (int i = 2; i < argc; ++i) std::cout << predictor.predict_text(argv[i]).at("label").get<std::string>() << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
  return 0;
}
