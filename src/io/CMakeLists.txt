sixfold_module(io
  PUBLIC sixfold_crystal
  PRIVATE fmt::fmt ZLIB::ZLIB
  TEST_DEPENDS sixfold_simulate fmt::fmt ZLIB::ZLIB)
# Whole jobs on the files that the readers' tests write.
sixfold_tests(inputs DEPENDS sixfold_job sixfold_io sixfold_simulate fmt::fmt ZLIB::ZLIB)
