kp_module(timeline timeline.c lane.c spool.c)
