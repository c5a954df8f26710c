if(TARGET cubelet_cuda)
  cubelet_add_benchmark(gpu)
  target_include_directories(gpu_bench SYSTEM PRIVATE "${CUBELET_CUDA_INCLUDE_DIR}")
endif()
