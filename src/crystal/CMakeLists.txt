sixfold_module(crystal PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE fmt::fmt Eigen3::Eigen)
