sixfold_module(simulate PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE fmt::fmt)
