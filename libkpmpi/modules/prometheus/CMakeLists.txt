kp_module(prometheus module.c figures.c text_file.c)
