# The library exports only its API, so the command and the server link what they use of src/base a
# second time. The linker thereby refuses any other call into the library's inside.
add_library(icepin_base STATIC $<FILTER:$<TARGET_OBJECTS:icepin_objects>,INCLUDE,src/base/[^/]*[.]o>)
set_target_properties(icepin_base PROPERTIES LINKER_LANGUAGE C)
target_include_directories(icepin_base INTERFACE .. ../include ../src)
target_link_libraries(icepin_base INTERFACE ${ICEPIN_LIBRARIES})

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
if(ICEPIN_SERVER)
  pkg_check_modules(microhttpd REQUIRED libmicrohttpd)
  file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS ../server/*.c)
  add_library(icepin_server OBJECT ${server_sources})
  target_include_directories(icepin_server SYSTEM PRIVATE ${microhttpd_INCLUDEDIR})
  target_link_libraries(icepin_server PUBLIC icepin_static icepin_base)
  set(server_objects $<TARGET_OBJECTS:icepin_server>)
else()
  list(FILTER command_sources EXCLUDE REGEX "/serve\\.c$")
  set_property(SOURCE commands.c PROPERTY COMPILE_DEFINITIONS ICEPIN_WITHOUT_SERVER)
endif()
add_executable(icepin_command ${command_sources} ${server_objects})
target_link_libraries(icepin_command PRIVATE icepin_static icepin_base)
set_target_properties(icepin_command PROPERTIES
  OUTPUT_NAME icepin RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS icepin_command)
install(FILES completions/icepin.bash RENAME icepin
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/icepin.zsh RENAME _icepin
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES completions/icepin.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# The command prints its own manual page, so a build that cannot run it has none.
if(NOT ICEPIN_SANITIZE AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_custom_command(OUTPUT icepin.1 COMMAND icepin_command manual > icepin.1 DEPENDS icepin_command)
  add_custom_target(manual ALL DEPENDS icepin.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/icepin.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
