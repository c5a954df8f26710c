cubelet_add_test_program(wgsl)
add_test(NAME wgsl COMMAND wgsl_tests --gtest_brief=1)
