pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# One program for each test_*.c. Any other C file here is a helper that all of them may use.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM helpers ${tests})
add_library(unit_helpers OBJECT ${helpers})
target_link_libraries(unit_helpers PRIVATE unstack_core PkgConfig::CMOCKA)

# What `make check` builds: the programs and the unit tests, without the fuzz targets.
add_custom_target(check_programs)
add_dependencies(check_programs unstack unstack-bootimg unstack-run unstack-serve unstack_library)

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_helpers unstack_core PkgConfig::CMOCKA)
  add_dependencies(check_programs ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# tests/e2e/test_index.py drives this, and finds it beside the program.
add_executable(index_probe ../e2e/index_probe.c)
target_link_libraries(index_probe PRIVATE unstack_core)
set_target_properties(index_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# tests/e2e/no_memory.py preloads this, ahead of any sanitizer.
add_library(no_memory MODULE ../e2e/no_memory.c)
target_compile_options(no_memory PRIVATE -fno-sanitize=all)
set_target_properties(no_memory PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_OPTIONS ""
                                           C_VISIBILITY_PRESET default)

# These look up their own addresses.
target_compile_options(test_binary_threads PRIVATE -g)
target_compile_options(test_api_threads PRIVATE -g)

target_compile_definitions(test_unwind_dumps PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/unwind")
