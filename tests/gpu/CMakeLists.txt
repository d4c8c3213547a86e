set(gpu ${PROJECT_SOURCE_DIR}/libkpmpi/modules/gpu)
set(base ${PROJECT_SOURCE_DIR}/libkpmpi/base)
add_executable(test_gpu_tables tables.c ${gpu}/launches.c ${gpu}/busy.c ${base}/pages.c
                               ${base}/lock.c ${base}/clock.c ${base}/small_file.c)
target_link_libraries(test_gpu_tables PRIVATE Threads::Threads)
add_test(NAME gpu/tables COMMAND test_gpu_tables)

add_executable(test_gpu_estimate estimate.c ${gpu}/estimate.c)
target_link_libraries(test_gpu_estimate PRIVATE m)
add_test(NAME gpu/estimate COMMAND test_gpu_estimate)

add_library(mock_hip SHARED mock/hip.c)
set_target_properties(mock_hip PROPERTIES OUTPUT_NAME amdhip64
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mock)
add_executable(hip_capture hip_capture.c)
target_link_libraries(hip_capture PRIVATE mock_hip ${CMAKE_DL_LIBS})

if(NOT TARGET kp_cupti_headers)
  return()
endif()

add_executable(test_gpu_flush_gate flush_gate.c ${gpu}/cupti/flush_gate.c)
target_link_libraries(test_gpu_flush_gate PRIVATE kp_cupti_headers Threads::Threads)
add_test(NAME gpu/flush_gate COMMAND test_gpu_flush_gate)

# Named like the real ones, in a folder of their own: LD_LIBRARY_PATH chooses between the two.
file(STRINGS ${KP_CUDA_INCLUDE}/cuda.h version REGEX "^#define CUDA_VERSION")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9].*" "\\1" major "${version}")
add_library(mock_cuda SHARED mock/driver.c)
add_library(mock_cupti SHARED mock/cupti.c)
target_link_libraries(mock_cuda PUBLIC kp_cupti_headers Threads::Threads)
target_link_libraries(mock_cupti PUBLIC mock_cuda)
target_link_options(mock_cupti PRIVATE LINKER:--default-symver)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(mock_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION ${major})
set_target_properties(mock_cuda mock_cupti PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mock)

add_library(mock_runtime MODULE static_runtime.c)
target_link_libraries(mock_runtime PRIVATE kp_cupti_headers ${CMAKE_DL_LIBS})
add_library(mock_other_cupti MODULE mock/cupti.c)
target_link_libraries(mock_other_cupti PRIVATE mock_cuda)

add_library(idle_cupti MODULE idle_cupti.c)
target_link_libraries(idle_cupti PRIVATE kp_cupti_headers ${KP_CUPTI_LIBRARY})

add_library(constant_snapshots MODULE constant_snapshots.c)
target_link_libraries(constant_snapshots PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(cuda_script cuda_script.c)
add_dependencies(cuda_script mock_cupti mock_other_cupti mock_runtime)
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
  add_library(static_runtime MODULE static_runtime.c)
  target_compile_definitions(static_runtime PRIVATE REAL_RUNTIME)
  target_link_libraries(static_runtime PRIVATE CUDA::cudart_static)
  add_dependencies(cuda_script static_runtime)
endif()
get_filename_component(cupti_folder ${KP_CUPTI_LIBRARY} DIRECTORY)
target_link_libraries(cuda_script PRIVATE kp_cupti_headers ${KP_CUPTI_LIBRARY} mock_cuda m
                                          ${CMAKE_DL_LIBS})
set_target_properties(cuda_script PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH ${cupti_folder})

if(KPMPI_EXAMPLES AND TARGET streams)
  add_subdirectory(kokkos)
endif()
