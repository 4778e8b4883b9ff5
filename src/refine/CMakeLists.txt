sixfold_module(refine FOLDERS restraints rebuild
  PUBLIC sixfold_compute gemmi::gemmi_cpp PRIVATE fmt::fmt TEST_DEPENDS sixfold_simulate Eigen3::Eigen)
target_compile_options(sixfold_refine PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>")
set_source_files_properties(geometry.cpp PROPERTIES COMPILE_OPTIONS -O3)
