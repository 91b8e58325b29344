#include "cli/daemon/startup_pages.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <span>

#include "base/waiting.hpp"

namespace drover {
namespace {

constexpr Duration length_of_startup = 3s;

/// A page that cannot be written is as in the file, so the kernel maps it again when it is needed.
int release_read_only_segments(dl_phdr_info* program, std::size_t /*size*/, void* /*unused*/) {
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  for (const ElfW(Phdr) & segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const std::uintptr_t first = (program->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
    const std::uintptr_t end = (program->dlpi_addr + segment.p_vaddr + segment.p_filesz) / page * page;
    if (first < end) ::madvise(std::bit_cast<void*>(first), end - first, MADV_DONTNEED);
  }
  // The program itself comes first, and is all that is wanted.
  return 1;
}

}  // namespace

Task<> release_startup_pages() {
  co_await sleep(length_of_startup);
  ::dl_iterate_phdr(release_read_only_segments, nullptr);
}

}  // namespace drover
