// Maps and protects pages.
#include "os/code_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "ir/rounding.hpp"

namespace cubelet::os {

CodePages::CodePages(std::size_t bytes)
    : bytes_(round_up(bytes, sysconf(_SC_PAGESIZE))),
      start_(
          static_cast<char*>(mmap(nullptr, 2 * bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
}

CodePages::~CodePages() { munmap(start_, 2 * bytes_); }

bool CodePages::seal() const {
  __builtin___clear_cache(start_, start_ + bytes_);
  return mprotect(start_, bytes_, PROT_READ | PROT_EXEC) == 0;
}

}  // namespace cubelet::os
