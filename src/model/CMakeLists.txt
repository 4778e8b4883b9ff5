sixfold_module(model PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE sixfold_crystal fmt::fmt
  TEST_DEPENDS sixfold_crystal)
target_compile_options(sixfold_model PRIVATE -Wno-subobject-linkage)
