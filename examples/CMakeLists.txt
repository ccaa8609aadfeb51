add_executable(example_lookup lookup.c)
target_link_libraries(example_lookup PRIVATE icepin)
