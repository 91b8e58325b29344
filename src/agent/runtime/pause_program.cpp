#include "agent/runtime/pause_program.hpp"

asm(".pushsection .rodata\n"
    "drover_pause_begin: .incbin \"" DROVER_PAUSE_PATH
    "\"\n"
    "drover_pause_end:\n"
    ".popsection");

extern "C" const char drover_pause_begin;
extern "C" const char drover_pause_end;

namespace drover {

std::string_view pause_program() { return {&drover_pause_begin, &drover_pause_end}; }

}  // namespace drover
