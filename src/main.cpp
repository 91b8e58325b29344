#include "cli/command_line.hpp"
#include "io/host_plugins.hpp"

int main(int argc, char** argv) {
  drover::ignore_host_plugins();
  return drover::run_command_line(argc, argv);
}
