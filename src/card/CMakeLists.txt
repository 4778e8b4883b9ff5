sixfold_module(card PUBLIC sixfold_core sixfold_planner sixfold_transform PRIVATE fmt::fmt TEST_DEPENDS sixfold_cpu)
