# These commands are part of the program's library, whose console they share.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(sixfold_cli PRIVATE ${sources})
target_link_libraries(sixfold_cli PRIVATE sixfold_batch sixfold_server)
