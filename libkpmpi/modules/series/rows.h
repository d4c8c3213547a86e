/* Writes the readings as the table "series". */
#ifndef KP_SERIES_ROWS_H
#define KP_SERIES_ROWS_H

/* Declares the table, so that each snapshot writes it. Call it in the module's `start`. */
void kp_series_rows_declare(void);

#endif
