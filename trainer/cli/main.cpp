#include "trainer/cli/cli.h"
#include "trainer/training/builtins.h"

int main(int argc, char** argv) { return trainer::run_cli(trainer::builtin_registry(), argc, argv); }
