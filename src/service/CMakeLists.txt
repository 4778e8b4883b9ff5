add_subdirectory(runner)
add_subdirectory(batch)
add_subdirectory(dimple)
add_subdirectory(server)
sixfold_optimise_lightly(sixfold_batch sixfold_dimple sixfold_runner sixfold_server)
sixfold_tests(service DEPENDS sixfold_server sixfold_scripted_worker sixfold_report nlohmann_json::nlohmann_json)

# The real program, killed and loaded, in small numbers.
find_package(Python3 3.11 COMPONENTS Interpreter)
if(SIXFOLD_TESTS AND TARGET Python3::Interpreter)
  foreach(part IN ITEMS batch server load slurm)
    add_test(NAME "service: soak of ${part}"
      COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/soak.py $<TARGET_FILE:sixfold> --parts ${part}
        --jobs 40 --kills 3 --side-by-side 2 --load-jobs 12 --clients 6 --crystals 2 --searches 0)
    set_tests_properties("service: soak of ${part}" PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
