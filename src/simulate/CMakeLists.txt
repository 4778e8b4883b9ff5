sixfold_module(simulate PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE sixfold_crystal sixfold_report fmt::fmt)
