# The transforms are a library of their own, as the cards link them.
sixfold_module(transform FOLDERS transform PUBLIC sixfold_model PRIVATE hwy::hwy)
# Highway includes a file again for each instruction set, by its name.
target_include_directories(sixfold_transform PRIVATE transform/exact)
set_source_files_properties(transform/exact/host_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

sixfold_module(mr FOLDERS rigid_body rotation search validate verdict
  PUBLIC sixfold_compute sixfold_crystal sixfold_transform
  PRIVATE fmt::fmt Eigen3::Eigen
  TEST_DEPENDS sixfold_gpu sixfold_simulate hwy::hwy)

# GCC remarks that it passed vectors by value differently before version 4.6.
target_compile_options(sixfold_mr PRIVATE -Wno-psabi)
target_link_libraries(sixfold_mr PRIVATE hwy::hwy)
target_link_libraries(sixfold_transform PUBLIC sixfold_compute)
target_sources(sixfold_transform PRIVATE ${PROJECT_SOURCE_DIR}/apps/yardsticks/direct_sum.cpp)
target_include_directories(sixfold_transform PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/apps>)
set_source_files_properties(rigid_body/cpu/loops_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=haswell;-maes")
set_source_files_properties(rigid_body/cpu/loops_avx512.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=skylake-avx512")
