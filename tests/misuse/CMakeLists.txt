# Code that must not compile. One run of the compiler over each file checks all of its cases.
file(GLOB sources CONFIGURE_DEPENDS *.cpp.in)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_test(NAME misuse.${name}
           COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                   "-DSOURCE=${source}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
endforeach()
