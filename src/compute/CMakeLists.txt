sixfold_module(compute PUBLIC sixfold_core sixfold_planner sixfold_mr
  PRIVATE sixfold_gpu hwy::hwy gemmi::headers fmt::fmt TEST_DEPENDS sixfold_gpu)
target_include_directories(sixfold_compute PRIVATE ../mr/rigid_body/cpu)
set_source_files_properties(no_cuda.cpp PROPERTIES HEADER_FILE_ONLY ON)
