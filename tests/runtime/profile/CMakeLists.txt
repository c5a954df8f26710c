cubelet_add_device_tests(profile RUNTIME)
find_package(nlohmann_json 3 REQUIRED)
target_link_libraries(profile_tests PRIVATE nlohmann_json::nlohmann_json)
