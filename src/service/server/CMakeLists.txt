find_package(SQLite3 3.35 REQUIRED)
# The header alone: its CMake target would bring in OpenSSL and zstd, which the server does not use.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

sixfold_module(server
  PUBLIC sixfold_batch
  PRIVATE sixfold_report fmt::fmt nlohmann_json::nlohmann_json ${SQLite3_LIBRARIES} Threads::Threads)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
file(CONFIGURE OUTPUT generated/openapi.hpp @ONLY
  CONTENT "#pragma once\ninline constexpr const char* kOpenApi = R\"json(@openapi@)json\";\n")
target_include_directories(sixfold_server SYSTEM
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated ${HTTPLIB_INCLUDE_DIR} ${SQLite3_INCLUDE_DIRS})
# httplib's backlog of 5 would turn clients away. Its 24,000 lines handle a few requests a job, and are not
# worth optimising.
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS "CPPHTTPLIB_LISTEN_BACKLOG=1024;CPPHTTPLIB_SEND_FLAGS=MSG_NOSIGNAL")
