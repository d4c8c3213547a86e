/* Declares the tables of formats/model/wait_tables.h, and gives each its writer. */
#ifndef KP_MPI_TABLES_H
#define KP_MPI_TABLES_H

/* Call it in the module's `start`. */
void kp_declare_wait_tables(void);

#endif
