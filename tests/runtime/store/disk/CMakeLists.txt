# These need no device, so they run once.
cubelet_add_test_program(store_disk)
add_test(NAME store_disk COMMAND store_disk_tests --gtest_brief=1)
