kp_module(debugging module.c check.c contents.c cuda_memory.c dump.c pattern.c views.c)
