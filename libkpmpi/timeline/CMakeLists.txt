kp_module(timeline timeline.c)
