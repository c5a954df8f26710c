cubelet_add_test_program(math_lowering)
add_test(NAME math.lowering COMMAND math_lowering_tests --gtest_brief=1)
