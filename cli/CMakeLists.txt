pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(icepin_command ${command_sources})
target_link_libraries(icepin_command PRIVATE icepin_static PkgConfig::jansson Threads::Threads)
set_target_properties(icepin_command PROPERTIES
  OUTPUT_NAME icepin RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS icepin_command)
