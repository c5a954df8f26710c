# The CUDA back end needs only the toolkit's headers: the driver and NVRTC are opened at run time.
find_program(CUBELET_NVCC nvcc)
set(hints "")
if(CUBELET_NVCC)
  file(REAL_PATH "${CUBELET_NVCC}/../.." hints)
endif()
find_path(CUBELET_CUDA_INCLUDE_DIR nvrtc.h
          HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${hints} PATHS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include)
if(NOT CUBELET_CUDA_INCLUDE_DIR OR NOT EXISTS "${CUBELET_CUDA_INCLUDE_DIR}/cuda.h")
  message(STATUS "Building without cuda: install the CUDA toolkit, or set CUDA_HOME, to get it")
  return()
endif()

cubelet_add_backend(cuda)
target_include_directories(cubelet_cuda SYSTEM PRIVATE "${CUBELET_CUDA_INCLUDE_DIR}")
