sixfold_module(model FOLDERS prepare PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE sixfold_crystal fmt::fmt
  TEST_DEPENDS sixfold_crystal sixfold_simulate)
