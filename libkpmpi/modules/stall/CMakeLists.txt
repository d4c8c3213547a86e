kp_module(stall module.c progress.c account.c)
