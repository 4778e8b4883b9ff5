if(SIXFOLD_CUDA)
  enable_language(CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu ../apps/yardsticks/*.cu)
else()
  set(sources ../src/compute/no_cuda.cpp)
endif()

add_library(sixfold_gpu STATIC ${sources})
set_target_properties(sixfold_gpu PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20)
target_include_directories(sixfold_gpu PRIVATE runtime)
target_link_libraries(sixfold_gpu PUBLIC sixfold_compute PRIVATE $<BUILD_INTERFACE:sixfold_flags>)

if(SIXFOLD_CUDA)
  target_link_libraries(sixfold_gpu PRIVATE sixfold_transform CUDA::cudart_static CUDA::cufft ${CMAKE_DL_LIBS})
  # Contraction would give other bits than the CPU's.
  target_compile_options(sixfold_gpu PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-lineinfo;-Xcompiler=-ffp-contract=off,-Wall,-Wextra>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SIXFOLD_WERROR}>>:--Werror=all-warnings>")
endif()
