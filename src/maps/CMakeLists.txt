sixfold_module(maps
  PUBLIC sixfold_compute sixfold_crystal gemmi::gemmi_cpp
  PRIVATE Eigen3::Eigen
  TEST_DEPENDS sixfold_simulate)
# The loops over grid rows rely on the compiler to vectorise them.
target_compile_options(sixfold_maps PRIVATE -fopenmp-simd $<$<NOT:$<CONFIG:Debug>>:-O3>)
