if(TARGET cubelet_cpu)
  cubelet_add_test_program(cpu)
  add_test(NAME cpu COMMAND cpu_tests)
endif()
