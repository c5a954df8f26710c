# Streams, the pool and graphs. Only CUDA has several queues, so these also run on a model of such a device.
cubelet_add_device_tests(streams RUNTIME)
add_test(NAME streams.lazy COMMAND streams_tests --gtest_brief=1)
set_tests_properties(streams.lazy PROPERTIES ENVIRONMENT CUBELET_DEVICE=lazy)
