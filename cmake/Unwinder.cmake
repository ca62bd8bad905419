# The device library's unwinder, compiled for the host, where it takes any architecture.
file(GLOB unwinder_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/capture/unwind/*.c)
add_library(unstack_unwind STATIC ${unwinder_sources})
target_include_directories(unstack_unwind PUBLIC ${PROJECT_SOURCE_DIR}/capture ${PROJECT_SOURCE_DIR}/capture/include)
