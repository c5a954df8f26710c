cubelet_add_test_program(check)
add_test(NAME check COMMAND check_tests)
