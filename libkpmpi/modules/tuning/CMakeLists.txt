kp_module(tuning tuner.c choices_file.c choices_text.c file_lock.c kernels.c problems.c search.c
          variables.c)
