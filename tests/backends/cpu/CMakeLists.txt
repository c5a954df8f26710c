if(NOT TARGET cubelet_cpu)
  return()
endif()

cubelet_add_test_program(cpu)
add_test(NAME cpu COMMAND cpu_tests)

# The oldest and the newest LLVM that are supported, and one that needs another linker, where they are installed.
foreach(library libLLVM-16.so.1 libLLVM-17.so.1 libLLVM.so.22.1)
  find_library(CUBELET_${library} ${library})
  if(CUBELET_${library})
    add_test(NAME cpu.${library} COMMAND cpu_tests --gtest_filter=Packets.*:Code.*:Kernels.*)
    set_tests_properties(cpu.${library} PROPERTIES ENVIRONMENT "CUBELET_LLVM_LIBRARY=${CUBELET_${library}}")
  endif()
endforeach()
