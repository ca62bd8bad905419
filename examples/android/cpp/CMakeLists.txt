# Name this file in the module's build.gradle: android { externalNativeBuild { cmake { path "..." } } }
cmake_minimum_required(VERSION 3.18)
project(shop C)

add_subdirectory(../../../capture unstack_capture)

add_library(shop SHARED stacks.c)
target_link_libraries(shop PRIVATE unstack::capture)
