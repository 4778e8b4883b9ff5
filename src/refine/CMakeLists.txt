sixfold_module(refine FOLDERS restraints
  PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE fmt::fmt TEST_DEPENDS sixfold_simulate)
