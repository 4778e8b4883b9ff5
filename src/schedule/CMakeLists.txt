sixfold_module(schedule PUBLIC sixfold_card PRIVATE sixfold_cpu sixfold_gpu fmt::fmt
  TEST_DEPENDS sixfold_cpu sixfold_gpu)
