sixfold_module(io
  PUBLIC sixfold_crystal
  PRIVATE fmt::fmt ZLIB::ZLIB
  TEST_DEPENDS sixfold_simulate fmt::fmt ZLIB::ZLIB)
