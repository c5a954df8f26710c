cubelet_add_test_program(lang)
add_test(NAME lang COMMAND lang_tests --gtest_brief=1)
