#include "cli/command_line.hpp"
#include "io/host_plugins.hpp"

/// jemalloc's settings. With one arena, what one thread has freed is there for another, and ours seldom contend.
extern "C" const char* const malloc_conf = "narenas:1";

int main(int argc, char** argv) {
  drover::ignore_host_plugins();
  return drover::run_command_line(argc, argv);
}
