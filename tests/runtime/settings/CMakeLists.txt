cubelet_add_test_program(settings)
add_test(NAME settings COMMAND settings_tests --gtest_brief=1)
