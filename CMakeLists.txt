cmake_minimum_required(VERSION 3.20)

file(STRINGS include/icepin/base.h version_line REGEX "define ICEPIN_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(icepin VERSION ${version} LANGUAGES C
        DESCRIPTION "Secondary indexes for Apache Iceberg tables")

option(ICEPIN_PYTHON "Build the Python package, in the folder python" OFF)
option(ICEPIN_TESTS "Build the tests and the examples" OFF)
option(ICEPIN_BENCH "Build the benchmark programs" OFF)
option(ICEPIN_POSTGRESQL "Support catalogs in PostgreSQL; libpq is loaded on first use" ON)
option(ICEPIN_HTTP "Reach servers over HTTP, with a libcurl that is loaded on first use" ON)
option(ICEPIN_SERVER "Build `icepin serve`; libmicrohttpd is loaded when it starts" ON)
option(ICEPIN_WERROR "Treat warnings as errors" OFF)
set(ICEPIN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on: a broken assumption must not become a wrong row.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Fused multiplications would give a vector another code on another machine.
add_compile_options(-ffp-contract=off)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
                    $<$<BOOL:${ICEPIN_WERROR}>:-Werror>)
if(ICEPIN_SANITIZE)
  # Their reports need only the lines of the debugging information.
  add_compile_options(-O1 -g1 -fsanitize=${ICEPIN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ICEPIN_SANITIZE})
  if(ICEPIN_SANITIZE STREQUAL "address,undefined")
    # Each test runs once, so this saves more in compiling than it costs. The fuzzers keep -O1.
    add_compile_options(-Og)
  endif()
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(ICEPIN_REQUIRES libzstd snappy liblz4 libdeflate zlib libbrotlidec jansson sqlite3 yaml-0.1 expat
                    libutf8proc)
pkg_check_modules(icepin_dependencies IMPORTED_TARGET ${ICEPIN_REQUIRES})
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_path(STEMMER_INCLUDE_DIR libstemmer.h)
find_library(STEMMER_LIBRARY stemmer)
if(NOT icepin_dependencies_FOUND OR NOT XXHASH_INCLUDE_DIR OR NOT STEMMER_INCLUDE_DIR)
  message(FATAL_ERROR "A library is missing. On Debian 12, `make deps` installs them all.")
endif()
set(ICEPIN_LIBRARIES PkgConfig::icepin_dependencies ${STEMMER_LIBRARY} Threads::Threads m
                     ${CMAKE_DL_LIBS})

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
if(ICEPIN_HTTP)
  find_path(CURL_INCLUDE_DIR curl/curl.h)
  find_path(OPENSSL_INCLUDE_DIR openssl/hmac.h)
  if(NOT CURL_INCLUDE_DIR OR NOT OPENSSL_INCLUDE_DIR)
    message(FATAL_ERROR "The headers of libcurl or OpenSSL are missing. Run `make deps`, "
                        "or set -DICEPIN_HTTP=OFF.")
  endif()
  include_directories(SYSTEM ${CURL_INCLUDE_DIR} ${OPENSSL_INCLUDE_DIR})
else()
  list(FILTER library_sources EXCLUDE REGEX "/http/transfer\\.c$")
  set_property(SOURCE src/http/client.c src/http/digest.c
               PROPERTY COMPILE_DEFINITIONS ICEPIN_WITHOUT_HTTP)
endif()
add_library(icepin_objects OBJECT ${library_sources})
target_include_directories(icepin_objects PUBLIC include src
                           PRIVATE ${XXHASH_INCLUDE_DIR} ${STEMMER_INCLUDE_DIR})
target_link_libraries(icepin_objects PUBLIC ${ICEPIN_LIBRARIES})

if(ICEPIN_POSTGRESQL)
  pkg_check_modules(libpq REQUIRED libpq)
  set_source_files_properties(src/catalog/sql_postgres.c PROPERTIES
    COMPILE_DEFINITIONS ICEPIN_POSTGRESQL=1 COMPILE_OPTIONS -isystem${libpq_INCLUDEDIR})
endif()

add_library(icepin SHARED $<TARGET_OBJECTS:icepin_objects>)
set_target_properties(icepin PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The static library is one object in which only icepin_* is global, as in the shared one.
add_custom_command(
  OUTPUT icepin.o
  COMMAND ${CMAKE_LINKER} -r -o icepin.o $<TARGET_OBJECTS:icepin_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden icepin.o
  DEPENDS icepin_objects $<TARGET_OBJECTS:icepin_objects>
  COMMAND_EXPAND_LISTS)
add_library(icepin_static STATIC icepin.o)
set_target_properties(icepin_static PROPERTIES OUTPUT_NAME icepin LINKER_LANGUAGE C)

foreach(library icepin icepin_static)
  target_link_libraries(${library} PRIVATE ${ICEPIN_LIBRARIES})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

add_subdirectory(cli)
include(cmake/install.cmake)

if(SKBUILD OR ICEPIN_PYTHON OR ICEPIN_TESTS OR ICEPIN_BENCH)
  add_subdirectory(python)
endif()
if(ICEPIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(ICEPIN_BENCH)
  add_subdirectory(bench)
endif()
