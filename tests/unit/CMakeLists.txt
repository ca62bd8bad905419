pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# One program for each test_*.c. Any other C file here is a helper that all of them may use.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM helpers ${tests})
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${helpers})
  target_link_libraries(${name} PRIVATE unstack_core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# These look up their own addresses.
target_compile_options(test_binary_threads PRIVATE -g)
target_compile_options(test_api_threads PRIVATE -g)
