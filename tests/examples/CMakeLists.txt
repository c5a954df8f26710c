# The examples check their own results. They run on each device, at sizes that fill no cube or vector evenly.
cubelet_add_program(on_device on_device.cpp)
target_link_libraries(on_device PRIVATE cubelet_test_support)
if(NOT TARGET tour)
  return()
endif()

cubelet_run_on_devices(example.tour tour)
cubelet_run_on_devices(example.gelu gelu 10007)
cubelet_run_on_devices(example.reduction reduction 40009)
cubelet_run_on_devices(example.nbody nbody 300)
if(TARGET cublas_stream)
  add_test(NAME example.cublas_stream COMMAND on_device $<TARGET_FILE:cublas_stream>)
  set_tests_properties(example.cublas_stream PROPERTIES ENVIRONMENT CUBELET_DEVICE=cuda SKIP_RETURN_CODE 77)
endif()
if(NOT TARGET blur)
  return()
endif()

cubelet_run_on_devices(example.mandelbrot mandelbrot 75 mandelbrot-<DEVICE>.png)

add_test(NAME example.picture COMMAND mandelbrot 37 picture.png)
set_tests_properties(example.picture PROPERTIES ENVIRONMENT CUBELET_DEVICE=check FIXTURES_SETUP picture)
cubelet_run_on_devices(example.blur blur picture.png blurred-<DEVICE>.png 3)
add_test(NAME example.blur.bad_input COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/bad_input.sh" $<TARGET_FILE:blur>)

get_directory_property(blur_tests TESTS)
list(FILTER blur_tests INCLUDE REGEX "^example[.]blur")
set_tests_properties(${blur_tests} PROPERTIES FIXTURES_REQUIRED picture)
