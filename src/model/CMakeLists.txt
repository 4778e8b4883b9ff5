sixfold_module(model PUBLIC sixfold_core gemmi::gemmi_cpp PRIVATE sixfold_crystal fmt::fmt
  TEST_DEPENDS sixfold_crystal)
# pocketfft passes vectors by value, and GCC remarks that it did so differently before version 4.6.
set_source_files_properties(pruned_fft.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
target_compile_options(sixfold_model PRIVATE -Wno-subobject-linkage)
