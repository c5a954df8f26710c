cubelet_add_test_program(releases)
target_link_libraries(releases_tests PRIVATE cubelet_tensor)
target_compile_definitions(releases_tests PRIVATE CUBELET_RELEASES="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME releases COMMAND releases_tests --gtest_brief=1)
