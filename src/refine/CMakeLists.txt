sixfold_module(refine FOLDERS bending restraints rebuild xray
  PUBLIC sixfold_maps PRIVATE sixfold_crystal sixfold_model fmt::fmt Eigen3::Eigen TEST_DEPENDS sixfold_crystal sixfold_simulate Eigen3::Eigen)
target_compile_options(sixfold_refine PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>")
set_source_files_properties(geometry.cpp PROPERTIES COMPILE_OPTIONS -O3)
