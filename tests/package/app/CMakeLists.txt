cmake_minimum_required(VERSION 3.18)
project(app C)

find_package(unstack 0.1 REQUIRED)
add_executable(decode decode.c)
target_link_libraries(decode PRIVATE unstack::unstack)

find_package(unstack_capture 0.1 REQUIRED)
add_executable(crash crash.c)
target_link_libraries(crash PRIVATE unstack::capture)
