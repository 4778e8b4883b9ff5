sixfold_module(cpu PUBLIC sixfold_card PRIVATE hwy::hwy gemmi::headers fmt::fmt)
# The loops are compiled once for each instruction set, and chosen at run time. Below AVX2, Highway's MulAdd
# is not fused and would give other bits, so those CPUs take the scalar loops.
set_source_files_properties(loops_avx2.cpp loops_avx512.cpp fourier.cpp PROPERTIES COMPILE_OPTIONS -O3)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE loops_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -march=haswell -maes)
  set_property(SOURCE loops_avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -march=skylake-avx512)
endif()
