set(HIGHFIVE_FIND_HDF5 OFF)
find_package(HighFive 3 REQUIRED)
find_package(PNG REQUIRED)
find_package(libjpeg-turbo 3 REQUIRED)
sixfold_module(report
  PUBLIC sixfold_crystal gemmi::gemmi_cpp
  PRIVATE sixfold_compute fmt::fmt nlohmann_json::nlohmann_json $<BUILD_INTERFACE:HighFive::Include> HDF5::HDF5 ZLIB::ZLIB
    PNG::PNG libjpeg-turbo::turbojpeg
  TEST_DEPENDS nlohmann_json::nlohmann_json sixfold_maps sixfold_simulate HDF5::HDF5)
target_compile_definitions(sixfold_report PRIVATE SIXFOLD_REPORT_VERSION="${PROJECT_VERSION}")
