sixfold_module(exact PUBLIC sixfold_model PRIVATE hwy::hwy TEST_DEPENDS sixfold_gpu hwy::hwy)
# Highway includes a file again for each instruction set, by its name.
target_include_directories(sixfold_exact PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
