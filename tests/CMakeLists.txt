pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources} $<TARGET_OBJECTS:icepin_objects>)
target_include_directories(test_support PUBLIC . ../include ../src)
target_link_libraries(test_support PUBLIC ${ICEPIN_LIBRARIES} PkgConfig::cmocka)
target_compile_definitions(test_support PRIVATE SHARED_FOLDER="${PROJECT_SOURCE_DIR}/../shared")

# unit/base/test_cache.c becomes the program and the test base_cache.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source ${unit_sources})
  string(REGEX REPLACE ".*/([a-z]+)/test_([a-z_0-9]+)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Programs through which the Python tests reach what the command does not show.
file(GLOB driver_sources CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${driver_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()
