# Too long for CTest: `make exhaustive` runs it.
cubelet_add_test_program(math_exhaustive)
target_link_libraries(math_exhaustive_tests PRIVATE math_test_support)
