kp_module(counters events.c module.c thread_counters.c)
