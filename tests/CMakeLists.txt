pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources} $<TARGET_OBJECTS:icepin_objects>)
target_include_directories(test_support PUBLIC . ../include ../src)
target_link_libraries(test_support PUBLIC ${ICEPIN_LIBRARIES} PkgConfig::cmocka)
target_compile_definitions(test_support PRIVATE SHARED_FOLDER="${PROJECT_SOURCE_DIR}/../shared")

# One fault in so many is tried: of the unit tests, and of faults/. Without a sanitizer, the tests
# with the label `slow` try every fault.
set(unit_step 1)
set(fault_step 41)
if(ICEPIN_SANITIZE MATCHES thread)
  set(unit_step 13)
  set(fault_step 163)
endif()

# The programs that CTest runs.
add_custom_target(c_tests)

# unit/base/test_cache.c becomes the program and the test base_cache.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source ${unit_sources})
  string(REGEX REPLACE ".*/([a-z]+)/test_([a-z_0-9]+)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(c_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT FAULT_STEP=${unit_step})
endforeach()
set_tests_properties(index_damage PROPERTIES LABELS slow)
set_tests_properties(indexing_vectors PROPERTIES ENVIRONMENT FAULT_STEP=${fault_step})

# Programs through which the Python tests reach what the command does not show.
file(GLOB driver_sources CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${driver_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# Their own copy of memory.c takes the place of the library's. It is kept from clang-tidy, which
# loses track of va_start when it reads a file twice.
add_library(fault_memory OBJECT ../src/base/memory.c)
set_target_properties(fault_memory PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(fault_memory PRIVATE ARENA_LARGEST_SHARED_BLOCK=0)
target_sources(storage_sweep PRIVATE $<TARGET_OBJECTS:fault_memory>)
target_link_libraries(fault_memory PRIVATE test_support)
add_library(fault_support OBJECT faults/disk.c faults/heap.c faults/image.c faults/work.c)
target_link_libraries(fault_support PUBLIC test_support)

# In parts, by the names of the works, so that the cores share them.
function(add_fault_tests name program step labels)
  set(parts 1 2 3 4)
  set(patterns "u*" "[f-t]*" "e*" "[!e-u]*")
  foreach(part pattern IN ZIP_LISTS parts patterns)
    add_test(NAME ${name}_${part} COMMAND ${program} ${pattern})
    set_tests_properties(${name}_${part} PROPERTIES COST 100 LABELS "${labels}"
                         ENVIRONMENT FAULT_STEP=${step})
  endforeach()
endfunction()

foreach(name faults_sweeps faults_crashes)
  string(REPLACE _ /test_ source ${name})
  add_executable(${name} ${source}.c)
  target_link_libraries(${name} PRIVATE fault_support fault_memory)
  add_dependencies(c_tests ${name})
  add_fault_tests(${name} ${name} ${fault_step} "")
  if(NOT ICEPIN_SANITIZE)
    add_fault_tests(${name}_all ${name} 1 slow)
  endif()
endforeach()

# No test of the calling folder may ask a cloud's metadata address.
function(forbid_metadata)
  get_directory_property(tests TESTS)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT AWS_EC2_METADATA_DISABLED=true
               NO_GCE_CHECK=true AZURE_TOKEN_CREDENTIALS=dev)
endfunction()
forbid_metadata()

add_subdirectory(fuzz)
