#include "agent/runtime/nvml_program.hpp"

asm(".pushsection .rodata\n"
    "drover_nvml_begin: .incbin \"" DROVER_NVML_PATH
    "\"\n"
    "drover_nvml_end:\n"
    ".popsection");

extern "C" const char drover_nvml_begin;
extern "C" const char drover_nvml_end;

namespace drover {

std::string_view nvml_program() { return {&drover_nvml_begin, &drover_nvml_end}; }

}  // namespace drover
