if(TARGET cubelet_bench_support)
  cubelet_add_test_program(harness)
  target_link_libraries(harness_tests PRIVATE cubelet_bench_support cubelet_offline_cuda)
  add_test(NAME harness COMMAND harness_tests)
endif()

# The Python that the package is tested in has pytest.
if(TARGET cubelet_python)
  add_test(NAME chart COMMAND "${Python_EXECUTABLE}" -B -m pytest --quiet "${CMAKE_CURRENT_SOURCE_DIR}")
endif()
