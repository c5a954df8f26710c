add_test(NAME layers COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/Check.cmake")

# The check itself, on a tree with one fault of each kind.
add_test(NAME layers.faults COMMAND "${CMAKE_COMMAND}" "-DROOT=${CMAKE_CURRENT_BINARY_DIR}/tree"
                                    -P "${CMAKE_CURRENT_SOURCE_DIR}/Check.cmake")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/tree/include/cubelet/lang/a.hpp" "#include <fmt/core.h>\n#include \"ir/b.hpp\"\n")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/tree/src/kernels/c.cpp" "#include \"runtime/d.hpp\"\n")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/tree/src/passes/e.cpp" "#include <cubelet/tensor.hpp>\n")
set_tests_properties(layers.faults PROPERTIES PASS_REGULAR_EXPRESSION
                     "a.hpp.*fmt/core.h.*a.hpp.*ir/b.hpp.*c.cpp.*runtime/d.hpp.*e.cpp.*cubelet/tensor.hpp")
