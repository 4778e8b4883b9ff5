sixfold_module(harmonics PUBLIC sixfold_core sixfold_model PRIVATE Eigen3::Eigen)
# pocketfft passes vectors by value, and GCC remarks that it did so differently before version 4.6.
target_compile_options(sixfold_harmonics PRIVATE -Wno-psabi)
