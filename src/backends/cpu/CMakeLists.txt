# Only LLVM's C headers are needed to build. The library itself is opened at run time, and may be of another version.
set(hints)
foreach(version RANGE 16 22)
  list(PREPEND hints /usr/lib/llvm-${version}/include /usr/lib64/llvm${version}/include)
endforeach()
find_path(LLVM_C_INCLUDE_DIR llvm-c/LLJIT.h HINTS ${hints})
if(NOT LLVM_C_INCLUDE_DIR)
  message(STATUS "The cpu back end is left out: it needs the headers of LLVM 16 or later (Debian's llvm-19-dev).")
  return()
endif()

cubelet_add_backend(cpu)
target_include_directories(cubelet_cpu SYSTEM PRIVATE "${LLVM_C_INCLUDE_DIR}")
