# A ceiling is only found by optimised code with fused multiply-adds, whatever the build type.
set_source_files_properties(host_loops.c TARGET_DIRECTORY kp_report
                            PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
target_link_libraries(kp_report PRIVATE ${CMAKE_DL_LIBS})
