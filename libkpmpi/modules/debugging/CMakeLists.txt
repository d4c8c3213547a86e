kp_module(debugging module.c check.c contents.c dump.c pattern.c views.c)
