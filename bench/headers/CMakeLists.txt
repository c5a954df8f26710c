cubelet_add_benchmark(headers)
target_compile_definitions(headers_bench PRIVATE "CUBELET_COMPILER=\"${CMAKE_CXX_COMPILER}\""
                           "CUBELET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
