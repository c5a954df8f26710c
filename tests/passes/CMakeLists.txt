cubelet_add_test_program(passes)
add_test(NAME passes COMMAND passes_tests)
