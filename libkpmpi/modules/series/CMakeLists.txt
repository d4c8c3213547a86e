kp_module(series binning.c module.c rows.c)
