#include "cli/command_line.hpp"
#include "io/host_plugins.hpp"

/// jemalloc's settings. With one arena, what one thread has freed is there for another, and ours seldom contend.
/// Giving a large heap's free pages back takes tens of milliseconds, which its own thread spares the writer.
extern "C" const char* const malloc_conf = "narenas:1,background_thread:true";

int main(int argc, char** argv) {
  drover::ignore_host_plugins();
  return drover::run_command_line(argc, argv);
}
