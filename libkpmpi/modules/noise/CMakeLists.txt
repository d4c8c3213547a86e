kp_module(noise module.c probe.c scheduler.c)
