cubelet_add_test_program(ir)
add_test(NAME ir COMMAND ir_tests --gtest_brief=1)
