kp_module(log log.c)
