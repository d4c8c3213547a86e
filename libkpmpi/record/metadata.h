/* The run's metadata, from the program and from the META option. Secrets are masked before anything
 * is stored. Both functions copy their texts, and may change errno. */
#ifndef KP_METADATA_H
#define KP_METADATA_H

/* A later value for a key replaces the earlier one. */
void kp_metadata_store(const char *key, const char *value);

/* Stores each pair of "KEY=VALUE,KEY=VALUE". The text is empty, or begins with a key and "=". */
void kp_metadata_store_pairs(const char *pairs);

/* Declares the table of metadata. */
void kp_metadata_declare(void);

#endif
