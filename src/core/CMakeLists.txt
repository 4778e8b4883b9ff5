sixfold_module(core PUBLIC Threads::Threads PRIVATE gemmi::headers fmt::fmt Iconv::Iconv)
# pocketfft passes vectors by value, and GCC remarks that it did so differently before version 4.6.
set_source_files_properties(fft.cpp PROPERTIES COMPILE_OPTIONS "-O3;-Wno-psabi")
