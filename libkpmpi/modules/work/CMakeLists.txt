kp_module(work work.c)
