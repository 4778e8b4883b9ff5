#include "cli.hpp"

int main(int argc, char** argv) { sixfold::run_command_line({argv + 1, argv + argc}); }
