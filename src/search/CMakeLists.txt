sixfold_module(search PUBLIC sixfold_schedule sixfold_crystal sixfold_model
  PRIVATE sixfold_exact sixfold_harmonics fmt::fmt Eigen3::Eigen
  TEST_DEPENDS sixfold_cpu sixfold_gpu sixfold_simulate)
