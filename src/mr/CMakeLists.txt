sixfold_module(transform FOLDERS transform PUBLIC sixfold_model sixfold_compute PRIVATE hwy::hwy)
# Highway includes a file again for each instruction set, by its name.
target_include_directories(sixfold_transform PRIVATE transform/exact)
set_source_files_properties(transform/exact/host_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sixfold_module(mr FOLDERS proof rigid_body rotation search symmetry validate verdict
  PUBLIC sixfold_compute sixfold_crystal sixfold_refine sixfold_transform
  PRIVATE fmt::fmt Eigen3::Eigen
  TEST_DEPENDS sixfold_yardsticks sixfold_simulate hwy::hwy)

# GCC remarks that it passed vectors by value differently before version 4.6.
target_compile_options(sixfold_mr PRIVATE -Wno-psabi)
