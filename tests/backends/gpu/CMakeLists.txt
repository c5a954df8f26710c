cubelet_add_test_program(gpu)
add_test(NAME gpu COMMAND gpu_tests)
